package checkpoint

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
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

	mu sync.Mutex
	// dirs gives the path of each watch's folder when it was last added.
	dirs map[int]string
	// queued has been read from the system since the last drain, which returned drained.
	queued, drained batch
}

// A batch is the paths of some events.
type batch struct {
	paths []string
	// lossy says that there were more.
	lossy bool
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
	return &watcher{fd: fd, most: limit / 8, dirs: map[int]string{}}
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
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dirs[number] = dir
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

// drain returns the paths that have changed since it was last called, and whether
// those are all.
func (w *watcher) drain() (paths []string, complete bool) {
	if w == nil {
		return nil, false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.read()
	w.drained = w.queued
	w.queued = batch{}
	return w.drained.paths, !w.drained.lossy
}

// undrain has the next drain return the last one's paths too.
func (w *watcher) undrain() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queued.paths = slices.Concat(w.drained.paths, w.queued.paths)
	w.queued.lossy = w.queued.lossy || w.drained.lossy
}

// unreported returns those of some files that are watched, and that no event has
// named since the drain before the last.
func (w *watcher) unreported(files []string) []string {
	if w == nil || len(files) == 0 {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.read()
	if w.drained.lossy || w.queued.lossy {
		return nil
	}
	watched := make(map[string]bool, len(w.dirs))
	for _, dir := range w.dirs {
		watched[dir] = true
	}
	reported := newReports(slices.Concat(w.drained.paths, w.queued.paths))
	return slices.DeleteFunc(files, func(file string) bool { return !watched[filepath.Dir(file)] || reported.include(file) })
}

// read moves the system's events to queued.
func (w *watcher) read() {
	var buffer [16 << 10]byte
	// A busy writer could keep the queue from ever being empty.
	for range 256 {
		n, err := unix.Read(w.fd, buffer[:])
		if err != nil {
			w.queued.lossy = w.queued.lossy || !errors.Is(err, unix.EAGAIN)
			return
		}
		for rest := buffer[:n]; len(rest) > 0; {
			var event unix.InotifyEvent
			if _, err := binary.Decode(rest, binary.NativeEndian, &event); err != nil {
				w.queued.lossy = true
				return
			}
			end := unix.SizeofInotifyEvent + int(event.Len)
			name := unix.ByteSliceToString(rest[unix.SizeofInotifyEvent:end])
			rest = rest[end:]
			dir, known := w.dirs[int(event.Wd)]
			// The event that says that the queue overflowed belongs to no watch.
			w.queued.lossy = w.queued.lossy || !known
			w.queued.paths = append(w.queued.paths, filepath.Join(dir, name))
		}
	}
	w.queued.lossy = true
}

func (w *watcher) close() {
	if w != nil {
		go func() { _ = unix.Close(w.fd) }() // The kernel takes milliseconds over it.
	}
}
