package markdown

import (
	"os"

	"golang.org/x/sys/unix"
)

// openDirect opens a path that has no link in it with one system call, where
// [os.Root] needs two for each folder on the way.
func openDirect(abs string) (*os.File, bool) {
	fd, err := unix.Openat2(unix.AT_FDCWD, abs, &unix.OpenHow{Flags: unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, false
	}
	return os.NewFile(uintptr(fd), abs), true
}
