package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/worktree"
)

// InWorktree returns the same run, moved into a worktree of its repository. The
// other checkouts are closed to it. The project's files and trust are still those
// of the first one, since settings such as deny rules are not all committed.
func (c Config) InWorktree(set *worktree.Set, w *worktree.Worktree) Config {
	c.StartDir = cmp.Or(c.StartDir, c.Dir)
	if c.Project == nil {
		c.Project, c.ProjectDir = markdown.Disk(c.Dir), c.Dir
	}
	c.Dir, c.BlockedPaths = w.Dir, slices.Clone(c.BlockedPaths)
	for _, path := range set.Apart(w, c.AddDirs) {
		c.BlockedPaths = append(c.BlockedPaths, pathpolicy.Escape(path))
	}
	return c
}

// worktrees gives new ones no copy of a closed file: a run that began earlier,
// in another worktree, does not know to hide one.
func (c Config) worktrees() (*worktree.Set, error) {
	set, err := worktree.In(c.Dir, c.Env)
	if err != nil {
		return nil, asUsageError(err)
	}
	survey, err := SurveyWorkspace(c)
	if err != nil {
		return nil, err
	}
	set.Withheld = survey.Closed
	return set, nil
}

// EnterWorktree is [Config.InWorktree] for a worktree that stays. An empty name
// is made up, and an empty ref is HEAD. Close the worktree after the run.
func (c Config) EnterWorktree(ctx context.Context, name, ref string) (Config, *worktree.Worktree, error) {
	set, err := c.worktrees()
	if err != nil {
		return c, nil, err
	}
	w, err := set.Enter(ctx, name, ref)
	if err != nil {
		return c, nil, cmp.Or(context.Cause(ctx), asUsageError(err))
	}
	return c.InWorktree(set, w), w, nil
}
