package gitguard

import (
	"path/filepath"
	"time"
)

// A stamp tells, without reading a file, that it has not changed: no program
// can choose the time of a change. That of a missing path is zero.
type stamp struct {
	device, inode uint64
	mode          uint32
	size, changed int64
}

// identity leaves out what changes as a folder's entries come and go.
func (s stamp) identity() stamp { return stamp{device: s.device, inode: s.inode, mode: s.mode} }

// isSettled reports whether a later change would give another stamp than this one,
// taken at that time. Within one step of the file system's clock it would not.
func (s stamp) isSettled(taken time.Time) bool {
	step := 20 * time.Millisecond
	if s.changed%int64(time.Second) == 0 {
		step = 2 * time.Second
	}
	return taken.Sub(time.Unix(0, s.changed)) > step
}

// stamps are those of several paths, at one time.
type stamps struct {
	taken  time.Time
	byPath map[string]stamp
	// folders spare a look at each path that can change only with its folder, as a missing one does.
	folders map[string]*folder
}

type folder struct {
	// stamp is the folder's when its entries were last found unchanged, if it was settled.
	stamp   stamp
	entries map[string]stamp
}

func newStamps() stamps { return stamps{time.Now(), map[string]stamp{}, map[string]*folder{}} }

// noteEntry notes a path that changes only by being made, replaced or removed.
func (s stamps) noteEntry(path string, now stamp) {
	dir := filepath.Dir(path)
	if s.folders[dir] == nil {
		s.folders[dir] = &folder{entries: map[string]stamp{}}
	}
	s.folders[dir].entries[path] = now
}

// holds reports whether what had one stamp when these were taken is still the same.
func (s stamps) holds(before, now stamp) bool {
	if before.changed == 0 {
		return now.identity() == before
	}
	return now == before && before.isSettled(s.taken)
}

func (s stamps) allHold(byPath map[string]stamp) bool {
	for path, before := range byPath {
		if !s.holds(before, stampOf(path)) {
			return false
		}
	}
	return true
}

func (s stamps) unchanged() bool {
	for dir, f := range s.folders {
		taken := time.Now()
		now := stampOf(dir)
		if now == f.stamp && now != (stamp{}) {
			continue
		}
		if !s.allHold(f.entries) {
			return false
		}
		if now.isSettled(taken) {
			f.stamp = now
		}
	}
	return s.allHold(s.byPath)
}
