package batch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// A clone is the folder ID.clone, which holds a task's repository while it runs. It is
// beside the patches, since any task's commands may write to the temporary folder.
type clone struct {
	folder string
	lock   *flock.Flock
	// stays says that it is not deleted.
	stays bool
}

func (c *clone) repository() string { return filepath.Join(c.folder, "repository") }

// working names the worktree, while that may hold work which no patch has.
func (c *clone) working() string { return filepath.Join(c.folder, "working") }

// kept exists if the clone has the only copy of some work. It is then the user's to delete.
func (c *clone) kept() string { return filepath.Join(c.folder, "kept") }

// claimClone returns an empty folder for a task's clone. It takes over the one that a
// killed run of the task left, once the work in that is saved beside the patch.
func claimClone(ctx context.Context, patch string, run runner.Config) (*clone, error) {
	name := strings.TrimSuffix(patch, ".patch") + ".clone"
	for n := 0; ctx.Err() == nil; n++ {
		c := &clone{folder: name}
		if n > 0 {
			c.folder = fmt.Sprint(name, ".", n)
		}
		if err := os.MkdirAll(c.folder, 0o777); err != nil {
			return nil, err
		}
		c.lock = flock.New(filepath.Join(c.folder, "lock"))
		if free, err := c.lock.TryLock(); err != nil {
			return nil, err
		} else if !free {
			continue
		}
		if c.holdsLock() && !exists(c.kept()) && c.saveKilledWork(ctx, patch+".killed", run) == nil && plainfile.RemoveAll(c.repository()) == nil {
			return c, nil
		}
		_ = c.lock.Unlock() // The folder stays as it is.
	}
	return nil, context.Cause(ctx)
}

// holdsLock is false if another batch deleted the lock's file, with its clone, just before it was taken.
func (c *clone) holdsLock() bool {
	held, err := c.lock.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(c.lock.Path())
	return err == nil && os.SameFile(held, named)
}

// saveKilledWork writes what the worktree of a killed run differs in, without blocked files and secrets.
func (c *clone) saveKilledWork(ctx context.Context, patch string, run runner.Config) (err error) {
	named, _ := os.ReadFile(c.working()) // Without it, the run made nothing that is not saved.
	run.Dir = string(named)
	if !exists(run.Dir) {
		return os.RemoveAll(c.working())
	}
	repo, err := git.Find(c.repository())
	if err != nil {
		return err
	}
	survey, err := workspace.Survey(run.Workspace())
	if err != nil {
		return err
	}
	tree, err := checkout.Open(run.Dir, run.Env, git.Remote{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tree.Close()) }()
	made, err := tree.Change(ctx, repo.Head, repo.Head)
	if err != nil {
		return err
	}
	if made != nil {
		var text strings.Builder
		for _, file := range review.ParseDiff(made.Patch) {
			if !survey.Closed(filepath.Join(tree.Dir, file.Path)) {
				text.WriteString(file.Patch)
			}
		}
		if err := writeBeside(patch, survey.Masker.Mask(text.String())); err != nil {
			return err
		}
	}
	return os.Remove(c.working())
}

// writeBeside writes a file, and gives a number to the one that had its name.
func writeBeside(path, text string) error {
	if exists(path) {
		folder, err := os.OpenRoot(filepath.Dir(path))
		if err != nil {
			return err
		}
		defer func() { _ = folder.Close() }()
		if _, err := changes.SetAside(folder, filepath.Base(path)); err != nil {
			return err
		}
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

// keep leaves the clone to the user.
func (c *clone) keep() {
	c.stays = true
	_ = os.WriteFile(c.kept(), nil, 0o666) // On a full disk, the next run takes it for a killed one's.
}

// release deletes the clone, unless it is kept. What cannot be deleted, the task's next run tries again.
func (c *clone) release() {
	if c.stays {
		_ = c.lock.Unlock()
		return
	}
	_ = os.Remove(c.working())
	_ = plainfile.RemoveAll(c.repository())
	err := os.Remove(c.lock.Path())
	_ = c.lock.Unlock()
	if err != nil { // Windows deletes no open file.
		_ = os.Remove(c.lock.Path())
	}
	_ = os.Remove(c.folder)
}
