package sandbox

import (
	"bytes"
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A lookout learns from inotify what has been written in some folders. It has no
// goroutine: the kernel queues the events, and asking for them is one system call.
// The zero value is ready, and it is safe for concurrent use.
type lookout struct {
	mu   sync.Mutex
	fd   int
	dirs map[int32]string // nil unless fd is open
	most int
	// ended says that it is closed, or has given up.
	ended  bool
	events []byte
}

// fewWatches is a share of the smallest limit that a kernel has by default.
const fewWatches = 2048

// watch adds a folder, but not those in it.
func (l *lookout) watch(dir string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return
	}
	if l.dirs == nil {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		if l.ended = err != nil; l.ended {
			return
		}
		l.fd, l.dirs, l.most, l.events = fd, map[int32]string{}, fewWatches, make([]byte, 4<<10)
	}
	if len(l.dirs) == fewWatches {
		// The limit is the user's, whose editor and whose commands need watches too.
		text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
		limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		l.most = limit / 4
	}
	const mask = unix.IN_CREATE | unix.IN_MOVED_TO | unix.IN_CLOSE_WRITE | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
	switch id, err := unix.InotifyAddWatch(l.fd, dir, mask); {
	case err == unix.ENOSPC || err == unix.ENOMEM || len(l.dirs) > l.most:
		l.end()
	case err == nil: // Otherwise it is gone, or cannot be read.
		l.dirs[int32(id)] = dir
	}
}

// blind reports whether changes go unseen.
func (l *lookout) blind() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ended
}

// changes returns the files that were written and the folders that came since the
// last call, or says that there were too many to keep.
func (l *lookout) changes() (files, dirs []string, lost bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.dirs != nil {
		size, err := unix.Read(l.fd, l.events)
		if err != nil {
			break
		}
		for event := l.events[:size]; len(event) > 0; { // struct inotify_event
			id, mask := int32(binary.NativeEndian.Uint32(event)), binary.NativeEndian.Uint32(event[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(event[12:])
			name := string(bytes.TrimRight(event[unix.SizeofInotifyEvent:end], "\x00"))
			event = event[end:]
			switch {
			case mask&unix.IN_Q_OVERFLOW != 0:
				lost = true
			case mask&unix.IN_IGNORED != 0:
				delete(l.dirs, id)
			case name == "":
			case mask&unix.IN_ISDIR != 0:
				dirs = append(dirs, l.dirs[id]+"/"+name)
			default:
				files = append(files, l.dirs[id]+"/"+name)
			}
		}
	}
	return files, dirs, lost
}

func (l *lookout) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end()
}

// end leaves the last close to the kernel. Whoever makes that close waits a dozen
// milliseconds, as the program's exit would. A socket that is sent to itself holds
// the file until the kernel collects both, which it does at once and on its own time.
func (l *lookout) end() {
	if l.dirs != nil {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		if err == nil {
			_ = unix.Sendmsg(pair[0], []byte{0}, unix.UnixRights(l.fd, pair[1]), nil, 0) // if it fails, we wait
			defer func() { _, _ = unix.Close(pair[1]), unix.Close(pair[0]) }()
		}
		_ = unix.Close(l.fd)
	}
	l.dirs, l.ended = nil, true
}
