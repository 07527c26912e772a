package safefs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxPath  = 4096
	maxLinks = 40
)

// Access is what a name is resolved for.
type Access int

// The kinds of access. Remove means a link itself, the others what it leads to.
const (
	Read Access = iota
	Write
	Remove
)

// A Path is a place that the file tools may use. It need not exist.
type Path struct {
	// Abs is absolute, with its links resolved.
	Abs string
	// Name is for the model: relative to the workspace if inside it, else absolute.
	Name string

	root *root
}

// Root returns the real path of the root that holds p.
func (p Path) Root() string { return p.root.dir }

// Resolve turns a model's name for a file into a Path, or says why it is
// closed. The empty name is the workspace.
func (w *FS) Resolve(name string, access Access) (Path, error) {
	switch {
	case len(name) > maxPath:
		return Path{}, fmt.Errorf("the path is longer than %d bytes", maxPath)
	case strings.ContainsRune(name, 0):
		return Path{}, errors.New("the path holds a NUL character")
	case name == "~" || strings.HasPrefix(name, "~/"):
		return Path{}, fmt.Errorf("%s: ~ is not expanded; give a path relative to the workspace, or an absolute one", name)
	case access == Write && (name == "" || os.IsPathSeparator(name[len(name)-1])):
		return Path{}, fmt.Errorf("%q does not name a file", name)
	}
	// A blocked name is closed even where it is a link to a file that is not.
	dir, base := split(from(w.Dir(), name))
	dir, err := realPath(dir, 0)
	entry := filepath.Join(dir, base)
	abs := entry
	if err == nil && access != Remove {
		abs, err = follow(entry, 0)
	}
	if err != nil {
		return Path{}, fmt.Errorf("%s: %w", name, cause(err))
	}
	r := w.rootOf(abs)
	switch {
	case access != Read && inGitDir(r, abs):
		return Path{}, fmt.Errorf("%s is one of git's own files, which file tools never change; use git commands", name)
	case namesGitConfig(abs) && inGitDir(r, abs):
		return Path{}, fmt.Errorf("%s is git's configuration, which file tools never read because it may hold credentials", name)
	}
	for _, path := range slices.Compact([]string{abs, entry}) {
		if pattern, ok := w.blocked(path); ok {
			return Path{}, w.blockedError(name, path, pattern)
		}
	}
	switch {
	case r == nil && !w.spelling.Offers("add-dir"):
		return Path{}, fmt.Errorf("%s is outside the workspace %s", name, w.Dir())
	case r == nil:
		return Path{}, fmt.Errorf("%s is outside the workspace %s; the user can add its folder with --add-dir", name, w.Dir())
	case access != Read && r.readOnly:
		return Path{}, fmt.Errorf("%s is in a folder that file tools only read; write in the workspace %s", name, w.Dir())
	}
	return Path{Abs: abs, Name: w.name(abs), root: r}, nil
}

// blockedError gives only a remedy that works.
func (w *FS) blockedError(name, path, pattern string) error {
	if w.isUserSettings != nil && w.isUserSettings(path) {
		return fmt.Errorf("%s is blocked because it holds the user's settings and keys, and no option opens it; ask the user about the setting", name)
	}
	if w.isSealed != nil && w.isSealed(path) {
		return fmt.Errorf("%s is blocked by the organisation's policy (%s), and no option opens it", name, pattern)
	}
	if w.rootOf(path) == nil && !w.spelling.Offers("add-dir") {
		return fmt.Errorf("%s is outside the workspace, and is blocked because it may hold secrets (%s)", name, pattern)
	}
	remedy := w.spelling.With("expose", w.name(path))
	if w.rootOf(path) == nil {
		remedy += " and --add-dir for its folder"
	}
	return fmt.Errorf("%s is blocked because it may hold secrets (%s); the user can open it with %s", name, pattern, remedy)
}

func (w *FS) name(abs string) string {
	if rel, ok := below(w.Dir(), abs); ok {
		abs = rel
	}
	return filepath.ToSlash(abs)
}

// from joins without cleaning: ".." after a link means the target's parent.
func from(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return dir + separator + name
}

func split(path string) (dir, base string) {
	return filepath.Split(strings.TrimRight(filepath.FromSlash(path), separator))
}

// realPath is [filepath.EvalSymlinks] for a path whose end may not exist.
func realPath(path string, links int) (string, error) {
	if path == "" {
		return separator, nil
	}
	resolved, err := filepath.EvalSymlinks(path)
	dir, base := split(path)
	if !errors.Is(err, fs.ErrNotExist) || dir == "" {
		return resolved, err
	}
	if dir, err = realPath(dir, links); err != nil {
		return "", err
	}
	return follow(filepath.Join(dir, base), links)
}

// follow resolves the last name of a path whose folder is already real.
func follow(entry string, links int) (string, error) {
	target, err := os.Readlink(entry)
	if err != nil {
		return entry, nil // It is no link, and opening it reports anything else.
	}
	if links == maxLinks {
		return "", errors.New("too many links")
	}
	return realPath(from(filepath.Dir(entry), target), links+1)
}

// cause strips the operation and the path, which callers word themselves.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
