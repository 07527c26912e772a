package filehook

import (
	"context"
	"fmt"
	"sync"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// Feature must come after that of the hooks. place gives a hook the variables of
// the plugin that a source may stand for. off says that the user has turned such hooks off.
func Feature(place func(*markdown.Source, hook.Hook) hook.Hook, off bool) ext.Feature {
	if off {
		return ext.Fixed(nil, ext.Parts{})
	}
	return ext.Feature{Open: func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		o := &opened{workspace: w, session: s, place: place}
		return ext.Parts{Checks: o.checks, Observe: o.observe, Close: o.close}, nil
	}}
}

// Activate makes the hooks of a skill or a command apply from now on.
func Activate(w *workspace.Workspace, label string) { activeIn(w).Store(label, true) }

// active holds the labels of the files that have been used.
type active struct{ sync.Map }

func activeIn(w *workspace.Workspace) *active {
	return scope.Get(&w.Scope, func() *active { return &active{} })
}

// opened are the files with hooks in one workspace.
type opened struct {
	workspace *workspace.Workspace
	session   *ext.Session
	place     func(*markdown.Source, hook.Hook) hook.Hook
	files     []*ready
}

// A ready file has its scripts pinned, unless err says why its hooks cannot run.
type ready struct {
	label string
	set   *hook.Set
	err   error
}

// observe readies the files once, since none that comes or changes later is trusted.
func (o *opened) observe(_ context.Context, event ext.Event) error {
	if _, started := event.(ext.Started); !started {
		return nil
	}
	for _, kind := range o.session.Features().Kinds() {
		if !kind.Hooks {
			continue
		}
		for _, file := range kind.Named() {
			if file.Trusted && file.Has(key) {
				o.add(file)
			}
		}
	}
	return nil
}

func (o *opened) add(file *markdown.File) {
	declared, _ := Read(file) // It was vetted as it loaded.
	for _, text := range declared.LeftOut {
		o.session.NoticeInTurn("setting_ignored", text)
	}
	for i, h := range declared.Hooks {
		declared.Hooks[i] = o.place(file.Source, h)
	}
	set, err := hook.Of(o.workspace).Beside(declared.Hooks)
	if err == nil {
		set.Hurry(o.session.Context)
	}
	o.files = append(o.files, &ready{label: file.Label, set: set, err: err})
}

func (o *opened) checks(agent ext.Agent) (checks []check.Check) {
	for _, file := range o.files {
		for _, c := range file.checks(agent) {
			decide := c.Decide
			// A skill can be activated, and the main agent change its profile, within a turn.
			c.Decide = func(ctx context.Context, subject check.Subject) (check.Verdict, error) {
				if !o.applies(file, agent) {
					return check.Verdict{}, nil
				}
				return decide(ctx, subject)
			}
			checks = append(checks, c)
		}
	}
	return checks
}

func (r *ready) checks(agent ext.Agent) []check.Check {
	if r.err != nil {
		refuse := func(context.Context, check.Subject) (check.Verdict, error) {
			return check.Verdict{Outcome: permission.Deny, Reason: fmt.Sprintf("the hooks that would check it cannot run: %v", r.err)}, nil
		}
		return []check.Check{{Name: "hook", At: check.Call, Decide: refuse, Early: true}}
	}
	checks := r.set.Checks(agent)
	if agent.Depth() > 0 && r.defines(agent) && r.set.Has(hook.Stop) {
		checks = append(checks, r.set.StopCheck())
	}
	return checks
}

func (r *ready) defines(agent ext.Agent) bool {
	file := agent.Profile().File
	return file != nil && file.Label == r.label
}

func (o *opened) applies(file *ready, agent ext.Agent) bool {
	for ; agent != nil; agent = agent.Parent() {
		if file.defines(agent) {
			return true
		}
	}
	_, used := activeIn(o.workspace).Load(file.label)
	return used
}

func (o *opened) close() {
	for _, file := range o.files {
		if file.err == nil {
			file.set.Close()
		}
	}
}
