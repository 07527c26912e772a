//go:build unix

package checkpoint

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// readFolder asks the system itself: package os would allocate several times
// for each file, and make more calls for each folder.
func readFolder(path string) ([]status, error) {
	var fd int
	if err := retry(func() (err error) {
		fd, err = unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		return err
	}); err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	dir := os.NewFile(uintptr(fd), path)
	defer func() { _ = dir.Close() }()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	all := make([]status, 0, len(names))
	for _, name := range names {
		if st, err := statAt(fd, name); err == nil {
			all = append(all, st)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return all, nil
}

func lstat(path string) (status, error) { return statAt(unix.AT_FDCWD, path) }

func statAt(dir int, name string) (status, error) {
	var raw unix.Stat_t
	if err := retry(func() error { return unix.Fstatat(dir, name, &raw, unix.AT_SYMLINK_NOFOLLOW) }); err != nil {
		return status{}, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	return statusOf(name, &raw), nil
}

func fstat(file *os.File) (status, error) {
	var raw unix.Stat_t
	err := retry(func() error { return unix.Fstat(int(file.Fd()), &raw) })
	return statusOf(file.Name(), &raw), err
}

func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func statusOf(name string, raw *unix.Stat_t) status {
	mode := fs.FileMode(raw.Mode).Perm()
	switch raw.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	if raw.Mode&unix.S_ISUID != 0 {
		mode |= fs.ModeSetuid
	}
	if raw.Mode&unix.S_ISGID != 0 {
		mode |= fs.ModeSetgid
	}
	if raw.Mode&unix.S_ISVTX != 0 {
		mode |= fs.ModeSticky
	}
	linked := mode.IsRegular() && raw.Nlink > 1
	return status{name: name, mode: mode, size: raw.Size, linked: linked, changed: raw.Ctim.Nano(), modified: raw.Mtim.Nano()}
}
