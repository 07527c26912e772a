package worktree

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// Abandon closes the worktree and, if this run made it and it holds no work,
// removes it. One that stays is left for prune.
func (w *Worktree) Abandon(ctx context.Context) {
	w.Close()
	if w.Created {
		_, _ = w.set.Remove(ctx, w.Name, false)
	}
}

// Commit commits all that is uncommitted in a new worktree, except the paths
// that are closed. It reports whether the branch has moved since it was made.
func (w *Worktree) Commit(ctx context.Context, message string, closed func(abs string) bool) (moved bool, err error) {
	repo, err := git.Find(w.Dir)
	if err != nil {
		return false, err
	}
	g, err := git.Open(repo, w.set.environ)
	if err != nil {
		return false, err
	}
	defer g.Close()
	tree, err := g.WriteTree(ctx, func(path string) bool { return closed(filepath.Join(repo.WorkTree, path)) })
	if err != nil {
		return false, err
	}
	now, err := g.Output(ctx, "rev-parse", "HEAD", "HEAD^{tree}")
	head, headTree, _ := strings.Cut(now, "\n")
	if err != nil || tree == headTree {
		return head != w.start, err
	}
	commit, err := g.Run(ctx, git.Command{
		Args: []string{"commit-tree", tree, "-p", head, "-m", message}, Config: []string{"user.name=Blitz", "user.email=blitz@localhost"},
	})
	if err == nil {
		_, err = g.Output(ctx, "update-ref", "refs/heads/"+w.Branch, strings.TrimSpace(string(commit)))
	}
	if err == nil {
		_, err = g.Output(ctx, "read-tree", "HEAD")
	}
	return true, err
}
