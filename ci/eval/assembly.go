package eval

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/blitz-runner/blitz/runner/feature/verify"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
)

// maxFileBytes bounds a changed file, which is held in memory.
const maxFileBytes = 256 << 20

// An assembly makes the files that are tested, from a copy of the parent: the work's
// code, and the commit's version of all else.
type assembly struct {
	root          *os.Root
	task          *task
	before, after fs.FS
	sorter        verify.Sorter
}

func (a assembly) lay(w work) error {
	code := slices.DeleteFunc(slices.Clone(w.changed), func(name string) bool { return !a.isCode(name) || a.isInstalled(name) })
	if err := a.take(w.files, code); err != nil {
		return err
	}
	if err := a.take(a.after, slices.DeleteFunc(slices.Clone(a.task.changed), a.isCode)); err != nil {
		return err
	}
	for _, name := range slices.Concat(code, a.task.changed) {
		if err := a.restoreInlineTests(name); err != nil {
			return err
		}
	}
	return nil
}

func (a assembly) isCode(name string) bool {
	role := a.sorter.Role(name)
	return fs.ValidPath(name) && (role == verify.Code || role == verify.Sourced && slices.Contains(a.task.changed, name))
}

// isInstalled reports whether setup made a file, or a folder above it.
func (a assembly) isInstalled(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if exists(a.root.FS(), name) && !exists(a.before, name) && !exists(a.after, name) {
			return true
		}
	}
	return false
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Lstat(files, name)
	return err == nil
}

// take makes some files what they are in from. All go first, since a folder may replace a file.
func (a assembly) take(from fs.FS, names []string) error {
	for _, name := range slices.Backward(slices.Sorted(slices.Values(names))) {
		// Its folders go too once they are empty, as with git. One that holds tests stays.
		for name != "." && a.root.Remove(name) == nil {
			name = path.Dir(name)
		}
	}
	for _, name := range names {
		if err := a.write(from, name); err != nil {
			return err
		}
	}
	return nil
}

func (a assembly) write(from fs.FS, name string) error {
	// No link on the way is followed: a file below one was deleted with its folder.
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := fs.Lstat(from, dir); err == nil && !info.IsDir() {
			return nil
		}
	}
	info, err := fs.Lstat(from, name)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return nil
	case err != nil:
		return err
	case info.IsDir() || exists(a.root.FS(), name): // A folder is in the way that holds more than code.
		return nil
	}
	if err := a.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := fs.ReadLink(from, name)
		if err != nil {
			return err
		}
		return a.root.Symlink(target, name)
	}
	data, err := plainfile.ReadFS(from, name, maxFileBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return a.root.WriteFile(name, data, info.Mode().Perm())
}

// restoreInlineTests gives a file that holds both code and tests those of the commit.
func (a assembly) restoreInlineTests(name string) error {
	if !verify.HoldsTests(name) || !exists(a.after, name) || !exists(a.root.FS(), name) {
		return nil
	}
	original, err := fs.ReadFile(a.after, name)
	if err != nil {
		return err
	}
	code, _ := a.root.ReadFile(name) // A link that leads nowhere holds no code.
	mixed, differ := verify.WithTestsOf(original, code)
	if !differ {
		return nil
	}
	if err := a.root.Remove(name); err != nil {
		return err
	}
	return a.root.WriteFile(name, mixed, 0o666)
}
