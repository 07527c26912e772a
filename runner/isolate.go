package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/streamio"
)

// isolate moves a sub-agent to a worktree of its own, with its own sandbox.
// leave commits its work there, and adds the branch to its answer.
func (w *worker) isolate(ctx context.Context, name string) (leave func(), err error) {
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
	w.place, w.Gate.BeforeChange = site.place, func(_ context.Context, effect permission.Effect) error {
		site.place.sandbox.WillWrite(effect.Writes) // It takes no checkpoint: its branch is one.
		return nil
	}
	leave = func() {
		site.Close()
		// Work that a stop cut short is kept too.
		ctx := context.WithoutCancel(ctx)
		switch kept, err := tree.Commit(ctx, "Work of the "+name+" agent", site.place.blocked); {
		case err != nil:
			tree.Close()
			w.Answer += fmt.Sprintf("\n\nIts work is in %s, and could not be committed: %v", tree.Dir, err)
		case kept:
			tree.Close()
			w.Answer += fmt.Sprintf("\n\nIts work is committed on the branch %s, and is not merged.", tree.Branch)
			w.Gate.Emit(&streamio.Notice{Code: "worktree", Text: fmt.Sprintf("the work of %s is on the branch %s", name, tree.Branch)})
		default:
			tree.Abandon(ctx)
		}
	}
	if err != nil {
		leave()
	}
	return leave, err
}
