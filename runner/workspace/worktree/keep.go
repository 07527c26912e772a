package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// kept exists if the worktree has the only copy of a run's work. All its ignored
// files then count as uncommitted.
func (r record) kept() string { return filepath.Join(r.admin, "blitz-kept") }

// Keep makes the worktree stay, even a scratch one, until the user removes it.
func (w *Worktree) Keep() {
	if w.spare != nil {
		w.spare.keep = true
		w.afterUse = w.spare.Close
	}
	if r, found := w.set.record(w.Name); found {
		// On a full disk this fails, and what is in the worktree must speak for it.
		_ = os.WriteFile(r.kept(), nil, 0o666)
	}
}

// Ignored lists the ignored files and folders that were made in the worktree.
func (w *Worktree) Ignored(ctx context.Context) ([]string, error) {
	r, _ := w.set.record(w.Name)
	g, err := w.set.open(r.path, r.admin)
	if err != nil {
		return nil, err
	}
	defer g.Close()
	return w.set.ignored(ctx, g, r)
}

func (s *Set) ignored(ctx context.Context, g *git.Git, r record) ([]string, error) {
	names, err := g.List(ctx, git.Command{Args: []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard"}})
	return slices.DeleteFunc(names, func(name string) bool {
		return r.path != s.repo.WorkTree && isCopy(filepath.Join(r.path, name), filepath.Join(s.repo.WorkTree, name))
	}), err
}

// Save puts files and folders of the worktree, named from its Dir, into a new
// folder, under their paths from the top. It saves all or nothing.
func (w *Worktree) Save(ctx context.Context, names []string, folder string) (err error) {
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(folder)
		}
	}()
	top := filepath.Join(w.set.folder, w.Name)
	for _, name := range names {
		start := filepath.Join(w.Dir, name)
		// An added folder is not deleted, and of a deleted file there is nothing to save.
		if !pathpolicy.Within(top, start) || !exists(start) {
			continue
		}
		if parent := filepath.Dir(start); pathpolicy.Resolve(parent) != parent {
			return errors.New(name + " now lies behind a link")
		}
		err := filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			if err = errors.Join(err, context.Cause(ctx)); err != nil || entry.IsDir() {
				return err
			}
			return saveFile(path, filepath.Join(folder, path[len(top):]), entry)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// saveFile makes a second name for a file if it can, which takes no room.
func saveFile(from, to string, entry fs.DirEntry) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	if entry.Type() == fs.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	if !entry.Type().IsRegular() || os.Link(from, to) == nil {
		return nil
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// holdsWork reports whether a scratch worktree that no run is using must stay:
// it was kept, or its run was killed before the work was saved.
func (s *Set) holdsWork(ctx context.Context, name string) bool {
	r, found := s.record(name)
	if !found || !exists(r.path) || exists(r.unfinished()) {
		return false
	}
	if exists(r.kept()) {
		return true
	}
	if os.WriteFile(r.kept(), nil, 0o666) != nil {
		return true
	}
	status, err := s.status(ctx, r)
	return err != nil || len(status.Uncommitted) > 0 || status.Unmerged > 0
}
