//go:build unix

package sandbox

import (
	"time"

	"golang.org/x/sys/unix"
)

// changeTime is when a file was really written: tar, mv and "cp -p" keep an older time of modification.
func changeTime(path string) (time.Time, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return time.Unix(stat.Ctim.Unix()), err
}
