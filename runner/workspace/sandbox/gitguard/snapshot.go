package gitguard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxFile is the size above which a file is compared by its stamp.
const maxFile = 16 << 20

// A kind says what is done with a file outside the sandbox.
type kind int

const (
	codeFile      kind = iota // a hook or a protected file: it is run, or says what is
	configFile                // git reads settings from it
	commonDirFile             // git takes hooks and settings from the folder that it names
	gitFile                   // the same, as .git; also a link in place of one of git's folders
)

// A file is a watched file, or a link with its target as the text.
type file struct {
	kind kind
	mode fs.FileMode
	text string
	// unread is set for a file whose text is not known, and stands in for it.
	unread stamp
}

func (f file) isLink() bool { return f.mode.Type() == fs.ModeSymlink }

func (f file) isRead() bool { return f.unread == stamp{} }

// A version is a file as it once stood at a path.
type version struct {
	path string
	file file
}

type snapshot map[string]file

// differences lists, sorted, the paths at which two snapshots differ.
func differences(a, b snapshot) (paths []string) {
	for path, f := range a {
		if other, exists := b[path]; !exists || other != f {
			paths = append(paths, path)
		}
	}
	for path := range b {
		if _, exists := a[path]; !exists {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// A reading is one look at the watched files, with the stamps of all that it depends on.
type reading struct {
	files snapshot
	stamps
}

// A reader makes a reading. It opens only the files that have changed since the latest.
type reader struct {
	*Guard
	reading
}

func (g *Guard) read() reading {
	r := reader{g, reading{snapshot{}, newStamps()}}
	for _, root := range g.disk {
		if info, err := os.Lstat(root.Name()); err == nil && info.IsDir() && info.Mode().Perm()&0o500 != 0o500 {
			_ = os.Chmod(root.Name(), info.Mode().Perm()|0o700) // or nothing in it could be compared
		}
	}
	for _, top := range g.tops {
		// With .git broken, git takes a folder that has these for the repository itself.
		if tree := filepath.Dir(top); r.exists(filepath.Join(tree, "refs")) || r.exists(filepath.Join(tree, "commondir")) {
			r.add(filepath.Join(tree, "HEAD"), gitFile)
		}
	}
	for _, dir := range g.gitDirs {
		r.gitDir(dir, 0)
	}
	for _, path := range g.configs {
		r.add(path, configFile)
	}
	for _, path := range g.code {
		r.tree(path, 0)
	}
	return r.reading
}

// exists is false for a path that no command can write.
func (r reader) exists(path string) bool {
	if root, _ := r.disk.find(path); root == nil {
		return false
	}
	now := stampOf(path)
	if now == (stamp{}) {
		r.noteEntry(path, now)
		return false
	}
	if _, noted := r.byPath[path]; !noted {
		r.byPath[path] = now.identity()
	}
	return true
}

// list also notes the folder's stamp, which changes with its names.
func (r reader) list(dir string) []string {
	r.byPath[dir] = stampOf(dir)
	return r.disk.list(dir)
}

// maxNesting bounds the walk through folders that a command has made.
const maxNesting = 32

func (r reader) gitDir(dir string, depth int) {
	if depth > maxNesting || !r.add(dir, gitFile) {
		return
	}
	// A submodule's name may have slashes, which make folders that are no repository.
	if depth > 0 && !r.exists(filepath.Join(dir, "HEAD")) {
		for _, name := range r.list(dir) {
			if path := filepath.Join(dir, name); r.disk.isDirOrLink(path) {
				r.gitDir(path, depth+1)
			}
		}
		return
	}
	r.add(filepath.Join(dir, "config"), configFile)
	r.add(filepath.Join(dir, "config.worktree"), configFile)
	r.add(filepath.Join(dir, "commondir"), commonDirFile)
	r.tree(filepath.Join(dir, "hooks"), 0)
	for _, group := range []string{filepath.Join(dir, "modules"), filepath.Join(dir, "worktrees")} {
		if r.add(group, gitFile) {
			for _, name := range r.list(group) {
				r.gitDir(filepath.Join(group, name), depth+1)
			}
		}
	}
}

// tree records a code file, or all in a folder of them.
func (r reader) tree(path string, depth int) {
	if depth > maxNesting || r.hidden(path) || !r.add(path, codeFile) || holdsWorktrees(path) {
		return
	}
	for _, name := range r.list(path) {
		if !strings.HasSuffix(name, ".sample") {
			r.tree(filepath.Join(path, name), depth+1)
		}
	}
}

// add records what is at a path, unless it is a folder, which it reports.
func (r reader) add(path string, kind kind) (isDir bool) {
	if !r.exists(path) {
		return false
	}
	now := stampOf(path)
	if f, known := r.latest.files[path]; known && r.latest.holds(r.latest.byPath[path], now) {
		r.byPath[path] = now
		r.files[path] = f
		return false
	}
	root, name := r.disk.find(path)
	info, err := root.Lstat(name)
	if err != nil {
		return false
	}
	if info.IsDir() {
		r.disk.unlock(path, info)
		return true
	}
	r.byPath[path] = now
	f := file{kind: kind, mode: info.Mode()}
	if f.isLink() {
		f.text, err = root.Readlink(name)
	} else {
		f.text, err = readRegular(root.OpenFile, name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false // Someone has just deleted it.
	}
	if err != nil {
		f.unread = now
	}
	r.files[path] = f
	return false
}
