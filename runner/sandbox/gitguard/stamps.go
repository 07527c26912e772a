package gitguard

import (
	"io/fs"
	"os"
	"time"
)

// tick is more than the step of the clock that stamps files.
const tick = 50 * time.Millisecond

// stamps tell cheaply that the user has changed nothing since a snapshot. They
// are never asked about a command, which could forge them.
type stamps struct {
	taken time.Time
	// files has nil for a path that was missing.
	files map[string]fs.FileInfo
}

func newStamps() stamps { return stamps{time.Now(), map[string]fs.FileInfo{}} }

func (s stamps) unchanged() bool {
	for path, before := range s.files {
		now, _ := os.Lstat(path)
		// A second change within one tick would leave the same time.
		if !sameStamp(before, now) || before != nil && s.taken.Sub(before.ModTime()) < tick {
			return false
		}
	}
	return true
}

func sameStamp(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size() && a.Mode() == b.Mode()
}
