package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/worktree"
	"github.com/blitz-runner/blitz/streamio"
)

// isolate moves a sub-agent to a worktree of its own, with its own sandbox.
// leave commits its work there, and adds the branch to its answer. If that fails,
// so does the turn.
func (w *worker) isolate(ctx context.Context, name string) (leave func() error, err error) {
	s := w.s
	config := s.config
	config.Dir, config.JSONSchema, config.PermissionMode = s.place.dir, "", ""
	config, tree, err := config.EnterWorktree(ctx, "", "")
	if err != nil {
		return nil, fmt.Errorf("no worktree can be made: %s", err.Error())
	}
	// The site is only a place: it runs no turn, hook or server.
	config.PluginDirs = nil
	site, err := prepare(ctx, config)
	if err != nil {
		tree.Abandon(ctx)
		return nil, fmt.Errorf("the worktree cannot be used: %s", err.Error())
	}
	site.events.sink = streamio.SinkFunc(func(event streamio.Event) error {
		w.Gate.Emit(event)
		return nil
	})
	// Its rules are the session's, as they are now.
	for _, entry := range s.place.policy.Rules() {
		if !slices.Contains(site.place.policy.Rules(), entry) {
			err = cmp.Or(err, site.place.policy.Add(entry))
		}
	}
	w.place = site.place
	w.Gate.BeforeChange = func(_ context.Context, effect permission.Effect) (func(), error) {
		site.place.sandbox.WillWrite(effect.Writes) // It takes no checkpoint: its branch is one.
		return func() {}, nil
	}
	leave = func() error {
		site.Close()
		// Work that a stop cut short is kept too.
		return w.keepBranch(context.WithoutCancel(ctx), name, tree)
	}
	if err != nil {
		return nil, errors.Join(err, leave())
	}
	return leave, nil
}

// keepBranch commits an isolated agent's work, and says where it is. The worktree
// goes only if it holds nothing.
func (w *worker) keepBranch(ctx context.Context, name string, tree *worktree.Worktree) error {
	moved, err := tree.Commit(ctx, "Work of the "+name+" agent", w.place.blocked)
	var ignored []string
	if err == nil {
		ignored, err = tree.Ignored(ctx)
	}
	if err != nil || len(ignored) > 0 {
		tree.Keep()
	} else if !moved {
		tree.Abandon(ctx)
		return nil
	}
	tree.Close()
	if err != nil {
		return streamio.Fail(streamio.Failed, "the work of %s could not be committed, and stays in %s: %w", name, tree.Dir, err)
	}
	if moved {
		w.Answer += fmt.Sprintf("\n\nIts work is committed on the branch %s, and is not merged.", tree.Branch)
		w.Gate.Emit(&streamio.Notice{Code: "worktree", Text: fmt.Sprintf("the work of %s is on the branch %s", name, tree.Branch)})
	}
	if len(ignored) > 0 {
		where := fmt.Sprintf("ignored files, which are in no commit and stay in %s: %s", tree.Dir, changes.Names(ignored))
		w.Answer += "\n\nIt made " + where + "."
		w.Gate.Emit(&streamio.Notice{Code: "worktree", Text: name + " made " + where})
	}
	return nil
}
