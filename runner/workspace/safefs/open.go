package safefs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// ErrFolder says that a path was wanted as a file and is a folder.
var ErrFolder = errors.New("is a folder")

var errSwapped = errors.New("was replaced since the call was checked; try again")

// Stat describes p itself, never the target of a link.
func (p Path) Stat() (fs.FileInfo, error) {
	dir, base, err := p.parent(nil)
	if err != nil {
		return nil, p.failed(err)
	}
	defer dir.Close()
	info, err := dir.Lstat(base)
	return info, p.failed(err)
}

// Open opens a regular file for reading.
func (p Path) Open() (*os.File, fs.FileInfo, error) {
	dir, base, err := p.parent(nil)
	if err != nil {
		return nil, nil, p.failed(err)
	}
	defer dir.Close()
	f, info, err := openRegular(dir, base, os.O_RDONLY)
	return f, info, p.failed(err)
}

// OpenFolder opens a folder.
func (p Path) OpenFolder() (*os.Root, error) {
	dir, base, err := p.parent(nil)
	if err == nil {
		dir, err = descend(dir, base)
	}
	return dir, p.failed(err)
}

// Readlink returns the target of a link that was resolved for [Remove].
func (p Path) Readlink() (string, error) {
	dir, base, err := p.parent(nil)
	if err != nil {
		return "", p.failed(err)
	}
	defer dir.Close()
	target, err := dir.Readlink(base)
	return target, p.failed(err)
}

func (p Path) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", p.Name, cause(err))
}

// parent opens the folder that holds p, one name at a time: given a longer
// path, os.Root would follow links that stay inside the root. If made is set,
// missing folders are created and reported to it, relative to the root.
func (p Path) parent(made func(rel string)) (dir *os.Root, base string, err error) {
	top, err := p.root.open()
	if err != nil {
		return nil, "", err
	}
	rel, _ := below(p.root.dir, p.Abs)
	names := strings.Split(rel, separator)
	dir, err = top.OpenRoot(".")
	for i := 0; err == nil && i < len(names)-1; i++ {
		if made != nil {
			if err := dir.Mkdir(names[i], 0o777); err == nil {
				made(filepath.Join(names[:i+1]...))
			} else if !errors.Is(err, fs.ErrExist) {
				return nil, "", errors.Join(cause(err), dir.Close())
			}
		}
		dir, err = descend(dir, names[i])
	}
	return dir, names[len(names)-1], err
}

// descend trades a folder for the one called name inside it.
func descend(dir *os.Root, name string) (*os.Root, error) {
	defer dir.Close()
	seen, err := dir.Lstat(name)
	if err != nil {
		return nil, err
	}
	return openFolder(seen, dir.OpenRoot, name)
}

// openFolder opens name, and proves that it got the folder that Lstat saw.
func openFolder(seen fs.FileInfo, open func(string) (*os.Root, error), name string) (*os.Root, error) {
	if seen.Mode()&fs.ModeSymlink != 0 {
		return nil, errSwapped
	}
	if !seen.IsDir() {
		return nil, syscall.ENOTDIR
	}
	// With "/." the open fails at once, should a FIFO have taken the folder's place.
	dir, err := open(name + separator + ".")
	if err != nil {
		return nil, err
	}
	if got, err := dir.Stat("."); err != nil || !os.SameFile(seen, got) {
		return nil, errors.Join(errSwapped, dir.Close())
	}
	return dir, nil
}

// openRegular looks before it opens, since merely opening a device can act on it.
func openRegular(dir *os.Root, name string, flag int) (*os.File, fs.FileInfo, error) {
	seen, err := dir.Lstat(name)
	switch {
	case err != nil:
		return nil, nil, err
	case seen.IsDir():
		return nil, nil, ErrFolder
	case seen.Mode()&fs.ModeSymlink != 0:
		return nil, nil, errSwapped
	case !seen.Mode().IsRegular():
		return nil, nil, errors.New("is a pipe, socket or device, not a regular file")
	}
	f, err := dir.OpenFile(name, flag|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, seen, err
	}
	got, err := f.Stat()
	if err != nil || !os.SameFile(seen, got) || !got.Mode().IsRegular() {
		return nil, nil, errors.Join(errSwapped, f.Close())
	}
	return f, got, nil
}
