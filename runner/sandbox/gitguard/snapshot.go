package gitguard

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/blitz-runner/blitz/runner/pathpolicy"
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
	if err != nil {
		f.unread, f.stamp = true, [2]int64{info.Size(), info.ModTime().UnixNano()}
	}
	s.files[path] = f
	return false
}

// readRegular is not held up by a pipe, a device or a huge file.
func readRegular(open func(string, int, fs.FileMode) (*os.File, error), name string) (string, error) {
	f, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return "", errors.New(name + " is no small, regular file")
	}
	text, err := io.ReadAll(io.LimitReader(f, maxFile))
	return string(text), err
}

// readText is empty for a file that cannot be read.
func readText(path string) string {
	text, _ := readRegular(os.OpenFile, path)
	return text
}

// A disk is the writable folders. We are not confined, so every access goes
// through their roots: a link that a command laid must not lead us out.
type disk []*os.Root

func openDisk(dirs []string) (d disk) {
	for _, dir := range dirs {
		if root, err := os.OpenRoot(dir); err == nil {
			d = append(d, root)
		}
	}
	return d
}

func (d disk) close() {
	for _, root := range d {
		_ = root.Close()
	}
}

// find returns the outermost root of a path: a command could replace the others.
func (d disk) find(path string) (found *os.Root, name string) {
	for _, root := range d {
		if pathpolicy.Within(root.Name(), path) && (found == nil || len(root.Name()) < len(found.Name())) {
			found, name = root, filepath.Join(".", path[len(root.Name()):])
		}
	}
	return found, name
}

func (d disk) exists(path string) bool {
	root, name := d.find(path)
	if root == nil {
		return false
	}
	_, err := root.Lstat(name)
	return err == nil
}

func (d disk) isDirOrLink(path string) bool {
	root, name := d.find(path)
	info, err := root.Lstat(name)
	return err == nil && !info.Mode().IsRegular()
}

func (d disk) mkdirAll(path string) error {
	root, name := d.find(path)
	if root == nil {
		return fs.ErrPermission
	}
	return root.MkdirAll(name, 0o755)
}

// unlock lets us list and change a folder. Git runs hooks in one that allows neither.
func (d disk) unlock(path string, info fs.FileInfo) {
	if root, name := d.find(path); info.Mode().Perm()&0o700 != 0o700 {
		_ = root.Chmod(name, info.Mode().Perm()|0o700)
	}
}

func (d disk) list(path string) []string {
	root, name := d.find(path)
	dir, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return names
}

// replace puts a file at a path, or leaves nothing there.
func (d disk) replace(path string, f *file) error {
	root, name := d.find(path)
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch {
	case f == nil:
		return nil
	case f.unread:
		return errors.New("the earlier file was too large to keep")
	case f.mode.Type() == fs.ModeSymlink:
		return root.Symlink(f.text, name)
	}
	created, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = created.WriteString(f.text)
	return cmp.Or(err, created.Chmod(f.mode.Perm()), created.Close())
}
