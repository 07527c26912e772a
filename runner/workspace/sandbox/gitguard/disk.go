package gitguard

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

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
			found = root
			name = filepath.Join(".", path[len(root.Name()):])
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

// read is empty for a file that cannot be read.
func (d disk) read(path string) string {
	root, name := d.find(path)
	if root == nil {
		return ""
	}
	text, _ := readRegular(root.OpenFile, name)
	return text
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

// replace puts a file at a path in one step, since git and other runs may be
// reading it, or with nil leaves nothing there.
func (d disk) replace(path string, f *file) (err error) {
	root, name := d.find(path)
	if root == nil {
		return fs.ErrPermission
	}
	if f == nil {
		if err := root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	if info, err := root.Lstat(name); err == nil && info.IsDir() {
		_ = root.RemoveAll(name) // Its files have been set aside. The rename tells if it is still there.
	}
	// Neither git nor a guard takes such a name for a hook.
	temp := filepath.Join(filepath.Dir(name), rand.Text()+".sample")
	switch {
	case !f.isRead():
		return errors.New("the earlier file was too large to keep")
	case f.isLink():
		err = root.Symlink(f.text, temp)
	default:
		err = create(root, temp, f)
	}
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}

func create(root *os.Root, name string, f *file) error {
	created, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = created.WriteString(f.text)
	return cmp.Or(err, created.Chmod(f.mode.Perm()), created.Close())
}
