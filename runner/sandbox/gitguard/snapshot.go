package gitguard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxFile is the size above which a file is compared by its size and time.
const maxFile = 16 << 20

// A kind says what git does with a file.
type kind int

const (
	hookFile      kind = iota // runs it
	configFile                // reads settings from it
	commonDirFile             // takes hooks and settings from the folder that it names
	gitFile                   // the same, as .git; also a link in place of one of git's folders
)

// A file is a watched file, or a link with its target as the text.
type file struct {
	kind kind
	mode fs.FileMode
	text string
	// unread marks a file whose text is not known, and stamp stands in for it.
	unread bool
	stamp  [2]int64
}

type snapshot map[string]file

// read takes the files whole: they are small, and their times can be forged.
func (g *Guard) read() reading {
	s := reading{disk: g.disk, files: snapshot{}, seen: newStamps()}
	for _, root := range g.disk {
		if info, err := os.Lstat(root.Name()); err == nil && info.IsDir() && info.Mode().Perm()&0o500 != 0o500 {
			_ = os.Chmod(root.Name(), info.Mode().Perm()|0o700) // or nothing in it could be compared
		}
	}
	for _, top := range g.tops {
		// With .git broken, git takes a folder that has these for the repository itself.
		if tree := filepath.Dir(top); s.stat(filepath.Join(tree, "refs")) != nil || s.stat(filepath.Join(tree, "commondir")) != nil {
			s.add(filepath.Join(tree, "HEAD"), gitFile)
		}
	}
	for _, dir := range g.gitDirs {
		s.gitDir(dir, 0)
	}
	for _, path := range g.configs {
		s.add(path, configFile)
	}
	for _, path := range g.hooks {
		s.hooks(path, 0)
	}
	return s
}

// A reading is one look at the watched files.
type reading struct {
	disk  disk
	files snapshot
	seen  stamps
}

// stat is nil for a path that is missing or that no command can write.
func (s reading) stat(path string) fs.FileInfo {
	root, name := s.disk.find(path)
	if root == nil {
		return nil
	}
	info, _ := root.Lstat(name)
	s.seen.files[path] = info
	return info
}

// maxNesting bounds the walk through folders that a command has made.
const maxNesting = 32

func (s reading) gitDir(dir string, depth int) {
	if depth > maxNesting || !s.add(dir, gitFile) {
		return
	}
	names := s.disk.list(dir)
	// A submodule's name may have slashes, which make folders that are no repository.
	isRepository := depth == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, "HEAD") })
	for _, name := range names {
		path := filepath.Join(dir, name)
		switch role := strings.ToLower(name); {
		case isRepository && (role == "config" || role == "config.worktree"):
			s.add(path, configFile)
		case isRepository && role == "commondir":
			s.add(path, commonDirFile)
		case isRepository && role == "hooks":
			s.hooks(path, 0)
		case isRepository && (role == "modules" || role == "worktrees"):
			s.gitDirsIn(path, depth+1)
		case !isRepository && s.disk.isDirOrLink(path):
			s.gitDir(path, depth+1)
		}
	}
}

func (s reading) gitDirsIn(dir string, depth int) {
	if s.add(dir, gitFile) {
		for _, name := range s.disk.list(dir) {
			s.gitDir(filepath.Join(dir, name), depth)
		}
	}
}

func (s reading) hooks(path string, depth int) {
	if depth > maxNesting || !s.add(path, hookFile) {
		return
	}
	for _, name := range s.disk.list(path) {
		if !strings.HasSuffix(name, ".sample") {
			s.hooks(filepath.Join(path, name), depth+1)
		}
	}
}

// add records what is at a path, unless it is a folder, which it reports.
func (s reading) add(path string, kind kind) (isDir bool) {
	info := s.stat(path)
	if info == nil {
		return false
	}
	if info.IsDir() {
		s.disk.unlock(path, info)
		return true
	}
	root, name := s.disk.find(path)
	f := file{kind: kind, mode: info.Mode()}
	var err error
	if f.mode.Type() == fs.ModeSymlink {
		f.text, err = root.Readlink(name)
	} else {
		f.text, err = readRegular(root.OpenFile, name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false // Someone has just deleted it.
	}
	if err != nil {
		f.unread, f.stamp = true, [2]int64{info.Size(), info.ModTime().UnixNano()}
	}
	s.files[path] = f
	return false
}
