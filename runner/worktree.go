package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/blitz-runner/blitz/runner/markdown"
	"github.com/blitz-runner/blitz/runner/pathpolicy"
	"github.com/blitz-runner/blitz/runner/worktree"
)

// InWorktree returns the same run, moved into a worktree of its repository. The
// other checkouts are closed to it. The project's files and trust are still those
// of the first one, since settings such as deny rules are not all committed.
func (c Config) InWorktree(set *worktree.Set, w *worktree.Worktree) Config {
	c.StartDir = cmp.Or(c.StartDir, c.Dir)
	c.Dir, c.Project, c.ProjectDir = w.Dir, markdown.Disk(c.Dir), c.Dir
	c.BlockedPaths = slices.Clone(c.BlockedPaths)
	for _, path := range set.Apart(w, c.AddDirs) {
		c.BlockedPaths = append(c.BlockedPaths, pathpolicy.Escape(path))
	}
	return c
}

// InScratch is [Config.InWorktree] for a worktree that discard deletes. What is
// left of the run's changes is then its PatchFile.
func (c Config) InScratch(ctx context.Context) (_ Config, discard func(), err error) {
	set, err := worktree.In(c.Dir, c.Env)
	if err != nil {
		return c, nil, asUsageError(err)
	}
	w, err := set.Scratch(ctx)
	if err != nil {
		return c, nil, cmp.Or(context.Cause(ctx), err)
	}
	return c.InWorktree(set, w), w.Close, nil
}
