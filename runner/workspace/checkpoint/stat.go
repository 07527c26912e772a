package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"
)

// A status is what lstat says of a file. Its times are in nanoseconds since 1970.
type status struct {
	name string
	mode fs.FileMode
	size int64
	// linked is true of a file that has other names too.
	linked bool
	// changed is the inode's time, which no program can set back, where there is one.
	changed, modified int64
}

// describe makes an entry of a status. The name has no final slash.
func describe(name string, st status, started time.Time) entry {
	e := entry{name: name, mode: st.mode &^ fs.ModeDir}
	switch {
	case st.mode.IsDir():
		e.name += "/"
	case st.mode.IsRegular() || e.isLink():
		e.size = st.size
		e.stamp = stampOf(st.changed, st.modified, uint32(st.size))
		// File times advance by the kernel's tick, and on some file systems by two seconds.
		tick := 20 * time.Millisecond
		if st.changed%1e9 == 0 {
			tick += 2 * time.Second
		}
		if st.changed > started.UnixNano()-int64(tick) {
			e.flags = racy
		}
	default:
		e.flags = opaque
	}
	return e
}

// stampOf takes only what git's index records, so that the two can be compared.
func stampOf(changed, modified int64, size uint32) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return (uint64(changed)*odd+uint64(modified))*odd + uint64(size)
}

// inspect describes one name as a scan would find it. No link is followed, so a
// name below a link is absent; obstacle is then the link, or file, in the way.
func (s *Store) inspect(name string, started time.Time) (e entry, obstacle string, err error) {
	missing := entry{name: name, flags: absent}
	path := s.pathOf(name)
	root := rootOf(s.config.Roots, path)
	for dir := parentOf(name); dir != "" && len(s.pathOf(dir)) > len(root); dir = parentOf(dir) {
		if info, err := os.Lstat(s.pathOf(dir)); err == nil && !info.IsDir() {
			obstacle = strings.TrimSuffix(dir, "/")
		}
	}
	if obstacle != "" {
		return missing, obstacle, nil
	}
	st, err := lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
		return missing, "", nil
	} else if err != nil {
		return missing, "", err
	}
	if e = describe(strings.TrimSuffix(name, "/"), st, started); e.name != name {
		return missing, e.name, nil
	}
	return e, "", nil
}
