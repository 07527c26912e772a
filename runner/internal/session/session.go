// Package session is Blitz's kernel: the queue of inputs, a turn, and the agents
// that work in it.
//
// It imports no feature, and knows them only through package ext.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/adk/v2/plugin"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/adkrun"
	"github.com/blitz-runner/blitz/runner/internal/answer"
	"github.com/blitz-runner/blitz/runner/internal/models"
	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/internal/terms"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/model/script"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// Options describe one run. Those that are not described here are runner.Config's
// fields of the same names.
type Options struct {
	Workspace workspace.Options
	Models    models.Options
	Features  []ext.Feature
	// Commands returns the commands that act on the session itself.
	Commands func(*Session) []ext.Command
	// Terms are the user's for every turn, but for their Schema, which LoadSchema gives if it is set.
	Terms      terms.Terms
	LoadSchema func(*workspace.Workspace) (*schema.Schema, error)
	Budget     *limits.Budget
	Version    string
	Record     string
	ADKPlugins []*plugin.Plugin

	SystemPrompt       string
	AppendSystemPrompt string
	OnlyTighterModes   bool
	PartialText        bool
	Details            bool
	ThoughtSummaries   bool

	Attended         bool
	GoOnUnapproved   bool
	ApprovalTimeout  time.Duration
	PauseForApproval bool
	AwaitPrompt      bool

	Origin     transcript.Origin
	Transcript transcript.Choice
	// Cleared says that the session follows another, which the user has cleared.
	Cleared bool
}

// A Session is one run of a conversation. Send and CloseInput are safe to call
// from any goroutine, and never block.
type Session struct {
	Options Options
	Log     *transcript.Log
	Models  *models.Set
	Limits  *Limits
	// Workspace and Features are replaced only by [Session.Move], between turns.
	Workspace *workspace.Workspace
	Features  *ext.Set
	// Seam is the session as features see it.
	Seam *ext.Session

	// terms are the run's own. A command may change their Agent.
	terms        terms.Terms
	conversation conversation
	adk          adkrun.Runtime
	out          output
	// turn is the running one, if any.
	turn    atomic.Pointer[turn]
	cleanup scope.Scope
}

// Open checks the options and prepares a session. It spends nothing and starts no
// process. Call [Session.Run] or [Session.Close] next.
func Open(ctx context.Context, options Options) (*Session, error) {
	s := &Session{Options: options, terms: options.Terms}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, streamio.AsUsageError(err)
	}
	return s, nil
}

func (s *Session) open(ctx context.Context) (err error) {
	options := s.Options.Workspace
	options.Notice = s.notice
	options.Context = ctx
	if s.Workspace, err = workspace.Open(options); err != nil {
		return err
	}
	s.Limits = newLimits(ctx, s.Options, s.Workspace)
	// Deferred first, so it ends last: it ends the run's context, which would hurry the hooks.
	s.cleanup.Defer(s.Limits.clock.Stop)
	s.Seam = s.newSeam()
	s.out.open(s.Workspace.Masker, s.Limits.stop)
	if load := s.Options.LoadSchema; load != nil {
		s.terms.Schema, err = answer.Compile(s.Limits.ctx, "--json-schema", func() (*schema.Schema, error) { return load(s.Workspace) })
		if err != nil {
			return err
		}
	}
	if err := s.openLog(); err != nil {
		return err
	}
	if s.Features, err = s.openFeatures(s.Workspace); err != nil {
		return err
	}
	if s.Models, err = models.Open(s.Options.Models, s.Workspace, s.Limits.Budget, s.Log.State().Epoch.Model); err != nil {
		return err
	}
	if s.Options.Record != "" {
		if s.conversation.recorder, err = script.Record(s.Options.Record); err != nil {
			return err
		}
		s.cleanup.Defer(func() { _ = s.conversation.recorder.Close() })
	}
	if err := s.enter(); err != nil {
		return err
	}
	// With nobody attending, the prompt is waiting already.
	s.conversation.filesFresh = !s.Options.Attended && !s.Options.AwaitPrompt
	if _, err := s.Features.Profile(s.terms.Agent); err != nil {
		return err
	}
	return s.Features.Publish(ctx, ext.Opened{})
}

// openLog starts the transcript, or takes up a stored one.
func (s *Session) openLog() (err error) {
	w := s.Workspace
	if s.Log, err = transcript.NewStore(w.Home).Choose(s.Options.Transcript, w.Dir); err != nil {
		return err
	}
	s.cleanup.Defer(func() { _ = s.Log.Close() })
	s.Seam.Log = s.Log
	s.adk.SessionID = s.Seam.ID()
	s.adk.Plugins = s.Options.ADKPlugins
	s.Seam.Requests = request.NewBroker(request.Config{
		Log:      s.Log,
		Attended: s.Options.Attended,
		Timeout:  s.Options.ApprovalTimeout,
		Pause:    s.Options.PauseForApproval,
		OnWait:   s.onWait,
	})
	if err := s.Identify(s.Options.Transcript.Name); err != nil {
		return err
	}
	if missing := terms.MissingBlockedPaths(w, s.Log.State().LastTurn()); len(missing) > 0 {
		options := w.Options
		options.BlockedPaths = slices.Concat(options.BlockedPaths, missing)
		reopened, err := workspace.Open(options)
		if err != nil {
			return fmt.Errorf("the blocked paths of the unfinished turn: %w", err)
		}
		w.Close()
		s.Workspace = reopened
	}
	if err := s.Workspace.RecordExposure(s.Log); err != nil {
		return &streamio.Failure{Status: streamio.Failed, Err: err}
	}
	return nil
}

func (s *Session) openFeatures(w *workspace.Workspace) (*ext.Set, error) {
	core := ext.Fixed(nil, ext.Parts{Commands: s.Options.Commands(s)})
	return ext.Open(append([]ext.Feature{core}, s.Options.Features...), w, s.Seam)
}

// enter reads the workspace's files for the first time, and finds a clash among its tools.
func (s *Session) enter() error {
	s.Workspace.Enter(s.Log)
	s.out.listen(s.Features.Listeners())
	if err := s.Features.ReadFiles(false); err != nil {
		return err
	}
	_, err := s.idleAgent()
	return err
}

// Identify records the session's present workspace and, if given, a new name.
func (s *Session) Identify(name string) error {
	was := s.Log.Identity()
	now := transcript.Identity{Format: transcript.Format, ID: was.ID, Name: cmp.Or(name, was.Name), Workspace: s.Workspace.Dir}
	if now.Workspace != was.Workspace {
		s.Seam.Inbox.Note(fmt.Sprintf("The workspace is now %s. Earlier paths under %s no longer apply.", now.Workspace, was.Workspace))
	}
	if now == was {
		return nil
	}
	return s.Log.Append(transcript.Entry{Session: &now})
}

// Move opens another workspace from scratch. Of what was added in the session,
// only the mode and the ask and deny rules come along.
func (s *Session) Move(ctx context.Context, dir string) error {
	old := s.Workspace
	options := old.Options.Elsewhere(dir)
	options.PermissionMode = string(old.Policy.Mode())
	options.WritableBefore = old.Writable()
	moved, err := workspace.Open(options)
	if err != nil {
		return err
	}
	restrictions := slices.DeleteFunc(old.Policy.Rules(), func(rule permission.Entry) bool {
		return rule.Source != "session" || rule.Outcome == permission.Allow
	})
	var features *ext.Set
	if err = moved.Policy.Add(restrictions...); err == nil {
		features, err = s.openFeatures(moved)
	}
	if err != nil {
		moved.Close()
		return err
	}
	_ = s.Features.Publish(ctx, ext.Leaving{Reason: "cd"})
	s.Features.Close()
	old.Close()
	s.Workspace = moved
	s.Features = features
	s.Models.Move(moved)
	if err := errors.Join(s.Identify(""), s.enter()); err != nil {
		return err
	}
	if err := features.Publish(ctx, ext.Starting{}); err != nil {
		s.announce("cd")
		return fmt.Errorf("the workspace is now %s, but %w", moved.Dir, err)
	}
	s.announce("cd")
	return nil
}

// Close ends the session's processes and frees it for another run. [Session.Run] calls it.
func (s *Session) Close() {
	s.out.closing.Do(func() {
		if s.Features != nil {
			s.Features.Close()
		}
		if s.Workspace != nil {
			s.Workspace.Close()
		}
		ext.Close(s.Options.Features)
		s.cleanup.Close()
	})
}
