package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/background"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// hasScreen reports whether a person is there, at a terminal that can draw.
func (p *process) hasScreen() bool {
	return isTerminal(p.stdin) && isTerminal(p.stdout) && p.env.Get("TERM") != "dumb"
}

// wantsREPL reports whether this is blitz with no command, prompt or format.
func (c *execCmd) wantsREPL(p *process) bool {
	return c.implied && c.Prompt == "" && len(c.Words)+len(c.Image) == 0 && c.InputFormat == "text" && c.OutputFormat == nil && p.hasScreen()
}

// converse opens the REPL on a session of this process.
func (c *execCmd) converse(p *process) error {
	first, err := c.config(p, "text")
	if err != nil {
		return err
	}
	first.Origin.Kind = "repl"
	first.Attended = true
	first.PartialText = true
	first.ApprovalTimeout = c.approvalTimeout(0)
	settings, err := config.Load(first.Workspace().Settings())
	if err != nil {
		return err
	}
	if settings.Trust.Needed() && !settings.Trust.Trusted && !first.TrustProject {
		// After a no, the session says what it leaves out.
		if err := (&trustCmd{Dir: first.Dir}).Run(p); err != nil && !errors.Is(err, errDeclined) {
			return err
		}
	}
	// The caps of the flags cover the whole process, whatever sessions it goes through.
	ctx, clock := limits.WithTimeout(p.ctx, first.Timeout, "raise --timeout")
	defer clock.Stop()
	first.Budget = limits.New(nil, first.Caps())
	ui, err := replConfig(p, settings.UI, slices.Concat([]string{first.Dir}, first.AddDirs, settings.Sandbox.ShellWritablePaths))
	if err != nil {
		return err
	}
	if first.Ephemeral {
		ui.History = ""
	}
	var home, model string // as the first session began
	ui.Open = func(ctx context.Context, target repl.Target) (repl.Session, error) {
		next := first
		place := &c.worktreeFlags
		if target.Workspace != "" {
			next.Resume = target.ID
			next.Continue = false
			next.Fork = false
			next.Name = ""
			next.PermissionMode = target.Mode
			next.Cleared = true
		}
		if target.Model != model {
			next.Model = target.Model
			next.PriceAs = ""
		}
		if target.Workspace != home { // As with cd, nothing that was granted comes along.
			next.Dir = target.Workspace
			next.TrustProject = false
			next.AddDirs = nil
			next.Expose = nil
			place = &worktreeFlags{}
		}
		var progress strings.Builder
		session, leave, err := place.openSession(ctx, next, &progress)
		if err != nil {
			return nil, err
		}
		if home == "" {
			home = session.Dir()
			model = session.Model()
			fmt.Fprint(p.stderr, progress.String())
		}
		return ownSession{session, transcript.NewStore(p.env.BlitzHome()), c.collectResults, leave}, nil
	}
	code, err := repl.Run(ctx, ui)
	if err != nil {
		return err
	}
	return exitStatus(code)
}

// replConfig keeps the folders that the agent can write to off the PATH.
func replConfig(p *process, ui config.UI, writable []string) (repl.Config, error) {
	bindings, err := config.KeyBindings(p.env)
	var keys []repl.KeyBinding
	for _, binding := range bindings {
		keys = append(keys, repl.KeyBinding(binding))
	}
	return repl.Config{
		In: p.stdin, Out: p.stdout, Env: env.List(secret.Scrub(p.env, nil)).Guarded(writable...),
		History: filepath.Join(p.env.BlitzHome(), "history.jsonl"), Mask: secret.NewMasker(p.env, nil).Mask,
		Vi: ui.Editor == "vim", Theme: ui.Theme, StatusLine: ui.StatusLine, Keys: keys,
		Notify: ui.Notify, NotifyAfter: time.Duration(ui.NotifyAfter),
	}, err
}

// ownSession leaves its worktree when it ends, and is not kept if it was never used.
type ownSession struct {
	*runner.Session
	store          transcript.Store
	collectResults func(streamio.Sink) streamio.Sink
	leave          func()
}

func (s ownSession) Run(sink streamio.Sink) int {
	defer s.leave()
	defer s.discardUnused()
	return s.Session.Run(s.collectResults(sink))
}

// discardUnused keeps a session that was named, or rewound to its start.
func (s ownSession) discardUnused() {
	history, err := s.store.Read(s.ID())
	if err == nil && history.Unused() {
		_ = s.store.Remove(s.ID()) // One that stays does no harm.
	}
}

// attachREPL opens the REPL on a background run.
func attachREPL(p *process, run background.Run, client *background.Client) error {
	record, err := run.Record()
	if err != nil {
		return err
	}
	// All that the REPL takes from the settings is the user's, wherever they are read.
	settings, err := config.Load(runner.Config{Env: p.env, Dir: p.dir}.Workspace().Settings())
	if err != nil {
		return err
	}
	attached := &attachedSession{Client: client}
	ui, err := replConfig(p, settings.UI, settings.Sandbox.ShellWritablePaths)
	if err != nil {
		return err
	}
	ui.Attached = true
	ui.Open = func(ctx context.Context, _ repl.Target) (repl.Session, error) {
		attached.ctx = ctx
		return attached, nil
	}
	fmt.Fprintf(p.stdout, "Run %s: %s\n", run.ID, textout.Line(record.Prompt))
	switch _, err := repl.Run(p.ctx, ui); {
	case err != nil || p.ctx.Err() != nil:
		return errors.Join(err, context.Cause(p.ctx))
	case errors.Is(attached.err, context.Canceled):
		_, err := fmt.Fprintf(p.stdout, "Detached. If it has work left, `blitz attach %s` returns to it.\n", run.ID)
		return err
	case attached.err != nil:
		return attached.err
	}
	return howItEnded(run)
}

// attachedSession is a background run as the REPL sees it.
type attachedSession struct {
	*background.Client
	ctx context.Context
	// err is nil if the run was followed to its end.
	err error
}

func (s *attachedSession) Run(sink streamio.Sink) int {
	s.err = s.Events(s.ctx, sink)
	return 0
}
