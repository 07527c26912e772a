package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// A Spare passes a scratch worktree's files from one run to the next, since
// checking out and deleting a large repository takes longer than many a run.
// The zero Spare is ready. It serves one run at a time, and must be closed.
type Spare struct {
	// commonDir and name say which worktree it holds, and release deletes that.
	commonDir, name string
	release         func(keep bool)
	checkout        checkout
	// keep says that the worktree is to stay, and serves no further run.
	keep bool
}

// Close deletes the worktree, if it holds one that is not to stay.
func (s *Spare) Close() {
	if s.release != nil {
		s.release(s.keep)
	}
	*s = Spare{}
}

// A checkout is how a worktree stood before its run. It is kept in memory,
// because the run can write to the index and make it hide a change.
type checkout struct {
	index []byte
	// written is the index's time, by which git knows the files to read again.
	written    time.Time
	folderMode fs.FileMode
}

func (r record) index() string { return filepath.Join(r.admin, "index") }

func (c *checkout) remember(r record) error {
	folder, errFolder := os.Lstat(r.path)
	info, errInfo := os.Stat(r.index())
	index, err := os.ReadFile(r.index())
	if err = errors.Join(errFolder, errInfo, err); err == nil {
		*c = checkout{index: index, written: info.ModTime(), folderMode: folder.Mode()}
	}
	return err
}

// vacate checks that the folder is still one, and takes out its link to git.
func (c *checkout) vacate(r record) error {
	if info, err := os.Lstat(r.path); err != nil || info.Mode() != c.folderMode {
		return errors.New("its folder has changed")
	}
	return os.RemoveAll(filepath.Join(r.path, ".git"))
}

// restore puts the index back and deletes all that it does not name, so that git
// need only mend the tracked files. "git clean" would leave pipes, nested .git
// folders and what is in submodules.
func (c *checkout) restore(r record, commonDir string) error {
	if err := errors.Join(os.WriteFile(r.index(), c.index, 0o666), os.Chtimes(r.index(), c.written, c.written)); err != nil {
		return err
	}
	tracked := (&git.Repo{WorkTree: r.path, GitDir: r.admin, CommonDir: commonDir}).Index()
	search := func(name string) (int, bool) {
		return slices.BinarySearchFunc(tracked, name, func(e git.IndexEntry, name string) int { return strings.Compare(e.Path, name) })
	}
	return filepath.WalkDir(r.path, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == r.path {
			return err
		}
		name := filepath.ToSlash(path[len(r.path)+1:])
		if !d.IsDir() {
			if _, found := search(name); name == ".git" || (found && c.hasUsualMode(d)) {
				return nil
			}
			return os.Remove(path)
		}
		if i, _ := search(name + "/"); i < len(tracked) && strings.HasPrefix(tracked[i].Path, name+"/") && c.hasUsualMode(d) {
			return nil
		}
		if err := plainfile.RemoveAll(path); err != nil {
			return err
		}
		return fs.SkipDir
	})
}

// hasUsualMode reports whether git could have given the mode. Of a change to
// it, git notices only the owner's run bit.
func (c *checkout) hasUsualMode(d fs.DirEntry) bool {
	info, err := d.Info()
	if err != nil {
		return false
	}
	program := c.folderMode.Perm()
	return d.Type() == fs.ModeSymlink || slices.Contains([]fs.FileMode{c.folderMode, program, program &^ 0o111}, info.Mode())
}
