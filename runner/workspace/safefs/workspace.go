// Package safefs is the file tools' only way to the disk.
//
// A name is first resolved to a [Path]: the real, link-free path that the
// rules judge. Using that Path later follows no link at all, so a link swapped
// in meanwhile leads neither out of the roots nor to a blocked file inside
// them. Writes are atomic, and nothing here waits on a FIFO or a device.
//
// A write gives a new file the old one's name, so other hard links keep the old
// content, extended attributes are not copied, and the folder must be writable.
package safefs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/kit/option"
)

// Config says what the file tools may reach.
type Config struct {
	// Dir is the workspace, an absolute path. Relative names start there.
	Dir string
	// AddDirs are further folders to read and write.
	AddDirs []string
	// ReadOnly are folders to read only. They need not exist yet.
	ReadOnly []string
	// Blocked, if set, returns the pattern that closes an absolute path.
	Blocked func(abs string) (pattern string, ok bool)
	// IsUserSettings, if set, recognises the one blocked file that cannot be exposed.
	IsUserSettings func(abs string) bool
	// IsSealed, if set, recognises what an organisation's policy blocks.
	IsSealed func(abs string) bool
	// Spelling is how errors name an option.
	Spelling option.Spelling
}

// An FS is a set of root folders. It is safe for concurrent use.
type FS struct {
	roots          []*root
	blocked        func(abs string) (string, bool)
	isUserSettings func(abs string) bool
	isSealed       func(abs string) bool
	spelling       option.Spelling
}

type root struct {
	dir      string
	readOnly bool

	mu     sync.Mutex
	handle *os.Root
}

// Open checks the folders and holds the writable ones open until Close.
func Open(cfg Config) (*FS, error) {
	w := &FS{blocked: cfg.Blocked, isUserSettings: cfg.IsUserSettings, isSealed: cfg.IsSealed, spelling: cfg.Spelling}
	if w.blocked == nil {
		w.blocked = func(string) (string, bool) { return "", false }
	}
	dirs := append(append([]string{cfg.Dir}, cfg.AddDirs...), cfg.ReadOnly...)
	for i, dir := range dirs {
		r := &root{readOnly: i > len(cfg.AddDirs)}
		var err error
		if r.dir, err = realPath(from(cfg.Dir, dir), 0); err == nil && !r.readOnly {
			_, err = r.open()
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot use %s as a working folder: %w", dir, cause(err)), w.Close())
		}
		w.roots = append(w.roots, r)
	}
	return w, nil
}

// Dir returns the workspace's real path.
func (w *FS) Dir() string { return w.roots[0].dir }

// Roots returns the real paths of the writable roots, the workspace first.
func (w *FS) Roots() []string {
	var dirs []string
	for _, r := range w.roots {
		if !r.readOnly {
			dirs = append(dirs, r.dir)
		}
	}
	return dirs
}

// Close releases the roots.
func (w *FS) Close() error {
	var err error
	for _, r := range w.roots {
		r.mu.Lock()
		if r.handle != nil {
			err = errors.Join(err, r.handle.Close())
		}
		r.mu.Unlock()
	}
	return err
}

// Closed reports whether a real path that a search came upon may not be read.
func (w *FS) Closed(abs string) bool {
	_, blocked := w.blocked(abs)
	return blocked || namesGitConfig(abs) && inGitDir(w.rootOf(abs), abs)
}

// rootOf returns the first root that holds abs, so a writable one if any does.
func (w *FS) rootOf(abs string) *root {
	for _, r := range w.roots {
		if _, ok := below(r.dir, abs); ok {
			return r
		}
	}
	return nil
}

func (r *root) open() (*os.Root, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.handle != nil {
		return r.handle, nil
	}
	seen, err := os.Lstat(r.dir)
	if err != nil {
		return nil, err
	}
	r.handle, err = openFolder(seen, os.OpenRoot, r.dir)
	return r.handle, err
}

// below returns abs relative to dir, if it is dir or lies inside it.
func below(dir, abs string) (rel string, ok bool) {
	if abs == dir {
		return ".", true
	}
	return strings.CutPrefix(abs, strings.TrimSuffix(dir, separator)+separator)
}

const separator = string(filepath.Separator)
