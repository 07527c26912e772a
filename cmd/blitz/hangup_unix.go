//go:build unix

package main

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// awaitHangup waits until a pipe or a socket has lost its reader. It returns
// false at once for a file that cannot.
func awaitHangup(file *os.File) bool {
	if stat, err := file.Stat(); err != nil || stat.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return false
	}
	watched := []unix.PollFd{{Fd: int32(file.Fd())}}
	for {
		if _, err := unix.Poll(watched, -1); !errors.Is(err, unix.EINTR) {
			return err == nil && watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}
	}
}
