package checkpoint

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A watcher learns from inotify whether anything changed in some folders. A nil one
// watches nothing.
type watcher struct {
	fd int
	// most bounds the number of watches.
	most int
	// incomplete is set for good once a folder could not be watched.
	incomplete atomic.Bool
}

// newWatcher returns nil if the system has none to give.
func newWatcher() *watcher {
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	if err != nil {
		return nil
	}
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	// The user's editors and servers draw on the same limit.
	return &watcher{fd: fd, most: limit / 8}
}

// add watches a folder's entries. Call it before the folder is read, so that no
// change falls between the two.
func (w *watcher) add(dir string) {
	if !w.complete() {
		return
	}
	const changes = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE |
		unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	number, err := unix.InotifyAddWatch(w.fd, dir, changes|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	if err != nil || number > w.most || !isLocal(dir) {
		w.incomplete.Store(true)
	}
}

// isLocal reports whether every write to a folder passes through this kernel, which
// is not so of a network's or a virtual machine's shared folder.
func isLocal(dir string) bool {
	var info unix.Statfs_t
	if err := unix.Statfs(dir, &info); err != nil {
		return false
	}
	switch uint32(info.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true
	}
	return false
}

// complete reports whether every folder that was added is watched.
func (w *watcher) complete() bool { return w != nil && !w.incomplete.Load() }

// drain reports whether anything may have changed since it was last called.
func (w *watcher) drain() (changed bool) {
	if w == nil {
		return true
	}
	var events [16 << 10]byte
	// A busy writer could keep the queue from ever being empty. What is left in it
	// only costs a scan.
	for range 64 {
		if _, err := unix.Read(w.fd, events[:]); errors.Is(err, unix.EAGAIN) {
			break
		}
		changed = true
	}
	return changed
}

func (w *watcher) close() {
	if w != nil {
		go func() { _ = unix.Close(w.fd) }() // The kernel takes milliseconds over it.
	}
}
