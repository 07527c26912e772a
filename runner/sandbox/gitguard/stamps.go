package gitguard

import "time"

// A stamp tells, without reading a file, that it has not changed: no program
// can choose the time of a change. That of a missing path is zero.
type stamp struct {
	device, inode uint64
	mode          uint32
	size, changed int64
}

// identity leaves out what changes as a folder's entries come and go.
func (s stamp) identity() stamp { return stamp{device: s.device, inode: s.inode, mode: s.mode} }

// stamps are those of several paths, at one time.
type stamps struct {
	taken  time.Time
	byPath map[string]stamp
}

func newStamps() stamps { return stamps{time.Now(), map[string]stamp{}} }

// holds reports whether a path with this stamp is as it was.
func (s stamps) holds(path string, now stamp) bool {
	before, known := s.byPath[path]
	if before.changed == 0 {
		return known && now.identity() == before
	}
	// A second change within one step of the file system's clock would leave the same time.
	step := 20 * time.Millisecond
	if before.changed%int64(time.Second) == 0 {
		step = 2 * time.Second
	}
	return now == before && s.taken.Sub(time.Unix(0, before.changed)) > step
}

func (s stamps) unchanged() bool {
	for path := range s.byPath {
		if !s.holds(path, stampOf(path)) {
			return false
		}
	}
	return true
}
