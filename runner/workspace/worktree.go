package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/worktree"
	"github.com/blitz-runner/blitz/streamio"
)

// Survey opens a workspace only to learn what it keeps private, for work that is
// done before or after a session. It is closed, so only its Masker, its Closed
// and its checkpoints can be used.
func Survey(options Options) (*Workspace, error) {
	w, err := Open(options)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	w.Secrets.BlockedFiles() // The masker is to know their credentials.
	return w, nil
}

// inWorktree returns the same options, moved into a worktree of their repository.
// The other checkouts are closed to it. The project's files and trust are still those
// of the first one, since settings such as deny rules are not all committed.
func (o Options) inWorktree(set *worktree.Set, tree *worktree.Worktree) Options {
	if o.Project == nil {
		o.Project = markdown.Disk(o.Dir)
		o.ProjectDir = o.Dir
	}
	o.Dir = tree.Dir
	o.BlockedPaths = slices.Clone(o.BlockedPaths)
	for _, path := range set.Apart(tree, o.AddDirs) {
		o.BlockedPaths = append(o.BlockedPaths, pathpolicy.Escape(path))
	}
	return o
}

// worktrees gives new ones no copy of a closed file: a run that began earlier,
// in another worktree, does not know to hide one.
func (o Options) worktrees() (*worktree.Set, error) {
	set, err := worktree.In(o.Dir, o.Env)
	if err != nil {
		return nil, streamio.AsUsageError(err)
	}
	survey, err := Survey(o)
	if err != nil {
		return nil, err
	}
	set.Withheld = survey.Closed
	return set, nil
}

// EnterWorktree moves the options into a worktree that stays. An empty name is
// made up, and an empty ref is HEAD. Close the worktree after the run.
func (o Options) EnterWorktree(ctx context.Context, name, ref string) (Options, *worktree.Worktree, error) {
	set, err := o.worktrees()
	if err != nil {
		return o, nil, err
	}
	tree, err := set.Enter(ctx, name, ref)
	if err != nil {
		return o, nil, cmp.Or(context.Cause(ctx), streamio.AsUsageError(err))
	}
	return o.inWorktree(set, tree), tree, nil
}

// Isolate opens a new worktree with its own sandbox, under the rules as they are
// now. The caller closes the workspace, and then the worktree.
func (w *Workspace) Isolate(ctx context.Context, notice func(code, text string)) (*Workspace, *worktree.Worktree, error) {
	options := w.Options
	options.Dir = w.Dir
	options.PermissionMode = ""
	options.Prepared = Prepared{SealedHome: options.SealedHome, Among: options.Among}
	options.Notice = notice
	options.WritableBefore = w.Writable()
	// These errors fail only the task, so they are not wrapped with their status.
	options, tree, err := options.EnterWorktree(ctx, "", "")
	if err != nil {
		return nil, nil, fmt.Errorf("no worktree can be made: %s", err.Error())
	}
	isolated, err := Open(options)
	if err == nil {
		isolated.isolated = true
		own := isolated.Policy.Rules()
		added := slices.DeleteFunc(w.Policy.Rules(), func(rule permission.Entry) bool { return slices.Contains(own, rule) })
		if err = isolated.Policy.Add(added...); err != nil {
			isolated.Close()
		}
	}
	if err != nil {
		tree.Abandon(ctx)
		return nil, nil, fmt.Errorf("the worktree cannot be used: %s", err.Error())
	}
	return isolated, tree, nil
}
