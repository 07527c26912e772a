//go:build unix

package search

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A handle is an open folder. It uses bare descriptors, opened one name at a
// time and never through a link, because an os.File costs as many system calls
// to set up as a small file costs to search.
type handle struct {
	file *os.File
	fd   int
}

func openHandle(root *os.Root) (handle, error) {
	f, err := root.Open(".")
	if err != nil {
		return handle{}, err
	}
	defer f.Close()
	// A file that came from an os.Root would stat every entry that it lists.
	return handle{fd: int(f.Fd())}.folder(".")
}

func (h handle) openat(name string, flag int) (int, error) {
	for {
		fd, err := unix.Openat(h.fd, name, flag|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

func (h handle) folder(name string) (handle, error) {
	fd, err := h.openat(name, unix.O_DIRECTORY)
	if err != nil {
		return handle{}, err
	}
	return handle{file: os.NewFile(uintptr(fd), name), fd: fd}, nil
}

func (h handle) open(name string) (io.ReadCloser, error) {
	fd, err := h.openat(name, unix.O_NONBLOCK|unix.O_NOCTTY)
	return descriptor(fd), err
}

func (h handle) modified(name string) (time.Time, error) {
	var st unix.Stat_t
	err := unix.Fstatat(h.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	return time.Unix(st.Mtim.Unix()), err
}

func (h handle) entries() ([]fs.DirEntry, error) { return h.file.ReadDir(-1) }

func (h handle) close() { _ = h.file.Close() }

type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	for {
		switch n, err := unix.Read(int(d), p); {
		case err == nil && n == 0:
			return 0, io.EOF
		case !errors.Is(err, unix.EINTR):
			return max(n, 0), err
		}
	}
}

func (d descriptor) Close() error { return unix.Close(int(d)) }
