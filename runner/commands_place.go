package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

// jobsPatience bounds the wait for background commands, since a server never ends.
const jobsPatience = 10 * time.Minute

// sessionRestrictions are the ask and deny rules that the permissions command added.
func sessionRestrictions(policy *permission.Policy) []permission.Entry {
	return slices.DeleteFunc(slices.Clone(policy.Rules()), func(entry permission.Entry) bool {
		return entry.Source != "session" || entry.Outcome == permission.Allow
	})
}

func (s *Session) cdCommand(ctx context.Context, args string) (string, any, error) {
	dir, force := cutFlag(args, "--force")
	dir, wait := cutFlag(dir, "--wait")
	dir, ask := cutFlag(dir, "--ask")
	if dir == "" {
		return setting("workspace", s.place.dir)
	}
	if quote := dir[:1]; len(dir) > 2 && strings.ContainsAny(quote, `"'`) && strings.HasSuffix(dir, quote) {
		dir = dir[1 : len(dir)-1] // as one types it in a shell
	}
	if rest, ok := strings.CutPrefix(dir+"/", "~/"); ok {
		dir = filepath.Join(env.List(s.config.Env).Home(), rest)
	} else if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.place.dir, dir)
	}
	if !isFolder(dir) {
		return "", nil, fmt.Errorf("%s is not a folder, so the session stays in %s", dir, s.place.dir)
	}
	if ask {
		if _, _, err := s.reviewTrust(ctx, SettingsOptions(Config{Env: s.config.Env, Dir: dir}), true); err != nil {
			return "", nil, err
		}
	}
	way := ""
	if wait {
		way = "wait"
	} else if force {
		way = "kill"
	}
	if err := s.leaveJobs(ctx, way, ask); err != nil {
		return "", nil, err
	}
	return s.move(ctx, dir)
}

// move opens the target from scratch. Nothing that was granted for the old
// workspace comes along: no trust, added folder, exposed file or approval.
func (s *Session) move(ctx context.Context, dir string) (string, any, error) {
	was, old := s.config, s.place
	s.config.Project, s.config.ProjectDir, s.config.TrustProject, s.config.AddDirs, s.config.Expose = nil, "", false, nil, nil
	s.config.PermissionMode = string(old.policy.Mode())
	moved, err := s.openPlace(dir)
	if err == nil {
		if err = moved.policy.Add(sessionRestrictions(old.policy)...); err != nil {
			moved.close()
		}
	}
	if err != nil {
		s.config = was
		return "", nil, err
	}
	s.endHooks("cd")
	old.close()
	s.place = moved
	if err := errors.Join(s.identify(""), s.equip()); err != nil {
		return "", nil, err
	}
	err = s.startServers(ctx)
	if s.announcePlace(); err != nil {
		return "", nil, fmt.Errorf("the workspace is now %s, but %w", moved.dir, err)
	}
	s.startHooks("cd")
	return setting("workspace", moved.dir)
}

// leaveJobs returns nil once the background commands have ended, or may be
// ended. way is "wait", "kill", or anything else to stay.
func (s *Session) leaveJobs(ctx context.Context, way string, ask bool) (err error) {
	running := s.place.sandbox.Jobs
	count := func() string { return spelling.Count(running(), "background command") }
	if way == "" && ask && running() > 0 {
		if way, err = s.choose(ctx, "The move would end "+count()+".", "cancel", "wait", "kill"); err != nil {
			return err
		}
	}
	for start := time.Now(); way == "wait" && running() > 0 && time.Since(start) < jobsPatience; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
	if way != "kill" && running() > 0 {
		return fmt.Errorf("the session stays here, with %s running; to move, add --wait or --force", count())
	}
	return nil
}

// choose asks a question of a command's own. With no answer it returns "".
func (s *Session) choose(ctx context.Context, question string, options ...string) (string, error) {
	answers, err := s.desk.Ask(tool.WithScope(ctx, tool.Scope{Fleeting: true, Emit: s.emit}), &streamio.Question{Question: question, Options: options})
	if errors.Is(err, request.ErrNobody) || errors.Is(err, request.ErrTimeout) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return strings.ToLower(strings.TrimSpace(strings.Join(answers[0], " "))), nil
}

// reviewTrust says what a project asks for. With ask, one that is not trusted
// is put to the user, and a yes records exactly what they were shown.
func (s *Session) reviewTrust(ctx context.Context, options config.Options, ask bool) (string, config.Trust, error) {
	options.TrustProject = false
	loaded, err := config.Load(options)
	if err != nil {
		return "", config.Trust{}, err
	}
	trust := loaded.Trust
	if !trust.Needed() {
		return options.Dir + " asks for nothing that needs trust.", trust, nil
	}
	text := options.Dir + " asks for:"
	for _, value := range AskedFor(options, trust) {
		text += fmt.Sprintf("\n  %s  # %s", value, value.Source)
	}
	for _, name := range trust.Files {
		text += fmt.Sprintf("\n  the file %q", name)
	}
	if trust.Trusted {
		return text + "\nIt is trusted.", trust, nil
	} else if !ask {
		return text + "\nIt is not trusted.", trust, nil
	}
	s.notice("trust", text)
	answer, err := s.choose(ctx, "Trust it?", "no", "yes")
	if trust.Trusted = answer == "yes"; !trust.Trusted {
		return "It is not trusted.", trust, err
	}
	return "It is trusted from the next session on, until any of this changes.", trust, loaded.RecordTrust()
}

// trustCommand is about the recorded decision. The session keeps the policy that it opened with.
func (s *Session) trustCommand(ctx context.Context, args string) (string, any, error) {
	options := s.settingsOptions(s.place.dir)
	args, ask := cutFlag(args, "--ask")
	switch args {
	case "":
		text, trust, err := s.reviewTrust(ctx, options, ask)
		if s.config.TrustProject {
			text += " --trust-project applies it in this run."
		}
		return text, trust, err
	case "--revoke":
		_, err := config.RevokeTrust(options)
		return "From the next session on, it is not trusted.", nil, err
	}
	return "", nil, fmt.Errorf("trust is about this workspace, and takes only --ask or --revoke, not %q", args)
}
