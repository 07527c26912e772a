package verify

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
)

// copyTo copies the workspace, less some names, for checks that cannot have an overlay.
func (v *verifier) copyTo(ctx context.Context, target string, without []string) error {
	root, err := os.OpenRoot(v.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	skipped := map[string]bool{}
	// A file that stands where a folder of theirs was would be in their way.
	parents := map[string]bool{}
	for _, name := range without {
		skipped[name] = true
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			parents[dir] = true
		}
	}
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			return nil //nolint:nilerr // What Blitz cannot read, no check could.
		}
		from := filepath.Join(v.Dir, name)
		to := filepath.Join(target, name)
		unwanted := skipped[name] || v.Blocked(from)
		switch {
		case entry.IsDir() && name != "." && (unwanted || name == ".blitz/worktrees" || isTiedToItsPath(from)):
			return fs.SkipDir
		case entry.IsDir() && isShared(name, from) && !parents[name]:
			if err := os.Symlink(from, to); err != nil {
				return err
			}
			return fs.SkipDir
		case entry.IsDir():
			return os.Mkdir(to, 0o755)
		case unwanted || parents[name]:
			return nil
		case entry.Type()&fs.ModeSymlink != 0:
			link, err := root.Readlink(name)
			if err != nil {
				return err
			}
			return os.Symlink(link, to)
		case entry.Type().IsRegular():
			return copyFile(root, name, to)
		}
		return nil
	})
}

// isShared reports whether a folder is large and only read by checks, so that a
// link can stand for it.
func isShared(name, abs string) bool {
	return path.Base(name) == "node_modules" || name == ".git/objects" || holds(abs, "pyvenv.cfg")
}

// isTiedToItsPath reports whether a folder is a build tree that names its sources
// by absolute path. A copy of it would build and run the workspace's own tests.
func isTiedToItsPath(abs string) bool { return holds(abs, "CMakeCache.txt", "meson-private") }

func holds(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

// copyFile keeps the file's time, so that build tools redo only what the view changes.
func copyFile(root *os.Root, name, to string) error {
	source, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil //nolint:nilerr // What Blitz cannot read, no check could.
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
