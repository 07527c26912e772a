package hook

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

const (
	// lastWord is how long the run's last result waits to hear of an observer's failure.
	lastWord = 200 * time.Millisecond
	// idleAfter is how long after a turn the hooks are told that no prompt has come.
	idleAfter = time.Minute
)

// Options say which hooks a run has, beside those of the settings.
type Options struct {
	// OfPlugins returns those of the workspace that is being opened, which run first.
	OfPlugins func() []Hook
	// ReadForeign reads the hooks that a project has for other agents.
	ReadForeign func(project fs.FS) (Foreign, error)
	// Given run last.
	Given []Hook
	// NoForeign leaves out those of plugins and of ReadForeign.
	NoForeign bool
}

// Foreign are the hooks that a project has for other agents.
type Foreign struct {
	Hooks []Hook
	// Files hold them, and LeftOut says which cannot be run.
	Files   []string
	LeftOut []string
}

// Feature runs the user's own programs, services and judges at each point of a turn.
func Feature(options Options) ext.Feature {
	return ext.Feature{
		NeedTrust: func(project ext.Project, asked config.Settings) []string {
			foreign, _ := options.ReadForeign(project.Markdown) // A broken file matters only once it is trusted.
			return append(foreign.Files, Scripts(append(FromSettings(asked.Hooks), foreign.Hooks...), project.Dir, project.Files)...)
		},
		AskedFor: func(project fs.FS) (values []config.Value) {
			foreign, _ := options.ReadForeign(project)
			for _, h := range foreign.Hooks {
				values = append(values, config.Value{Key: "hooks." + string(h.Event), Value: h.Summary(), Source: h.Source})
			}
			return values
		},
		Open: options.open,
	}
}

// Of returns the hooks of a workspace in which the feature is open.
func Of(w *workspace.Workspace) *Set { return scope.Get(&w.Scope, func() *Set { return nil }) }

func (options Options) open(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
	foreign, err := options.trustedForeign(w)
	if err != nil {
		return ext.Parts{}, err
	}
	ofPlugins := options.OfPlugins()
	if options.NoForeign {
		ofPlugins = nil
	}
	run := rand.Text()[:8]
	set, err := New(Config{
		Hooks:    slices.Concat(ofPlugins, FromSettings(w.Settings.Hooks), foreign.Hooks, options.Given),
		Dir:      w.Dir,
		Env:      w.Options.Env,
		Writable: w.Writable(),
		Project:  w.Options.Project,
		Policy:   w.Policy,
		Bounds:   w.Settings.Bounds,
		Masker:   w.Masker,
		Judge: func(ctx context.Context, criterion string, material ...judge.Material) (check.Verdict, error) {
			return s.Judge("")(ctx, criterion, material...)
		},
		Agent: s.AgentName,
		Session: func() Session {
			now := Session{SessionID: s.ID(), Workspace: w.Dir, Cwd: w.Dir, TranscriptPath: s.Log.Path(), PermissionMode: string(w.Policy.Mode())}
			if turn := s.Turn(); turn != nil {
				now.PromptID = cmp.Or(turn.Result.ID, fmt.Sprintf("%s-%d", run, turn.Number))
			}
			return now
		},
		Export:  func(ctx context.Context, script string) error { return export(ctx, w, script) },
		Running: w.Changes.Hook,
		Notice:  s.NoticeInTurn,
	})
	if err != nil {
		return ext.Parts{}, err
	}
	scope.Get(&w.Scope, func() *Set { return set })
	list := func(context.Context, string) (string, any, error) {
		listings := set.List()
		return listings.String(), listings, nil
	}
	o := &opened{set: set, workspace: w, session: s, leftOut: foreign.LeftOut}
	return ext.Parts{
		Checks:   set.Checks,
		Observe:  o.observe,
		Commands: []ext.Command{{Name: "hooks", Help: "List the hooks, with their sources and recent failures.", Light: true, Run: list}},
		Close:    set.Close,
	}, nil
}

// trustedForeign returns those that a trusted project has for Claude Code.
func (options Options) trustedForeign(w *workspace.Workspace) (Foreign, error) {
	trust := w.Settings.Trust
	// Trust says nothing of a file that came after it was decided.
	covers := func(name string) bool {
		return trust.Trusted && slices.Contains(trust.Files, name) && slices.Contains(w.Settings.ClaudeFiles(), name)
	}
	if options.NoForeign || !slices.ContainsFunc(config.ClaudeFiles(), covers) {
		return Foreign{}, nil
	}
	foreign, err := options.ReadForeign(w.ProjectFiles())
	foreign.Hooks = slices.DeleteFunc(foreign.Hooks, func(h Hook) bool { return !covers(h.Source) })
	return foreign, err
}
