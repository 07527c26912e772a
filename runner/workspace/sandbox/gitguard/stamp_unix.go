//go:build unix

package gitguard

import "golang.org/x/sys/unix"

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return stamp{}
	}
	//nolint:unconvert // The types differ among platforms.
	return stamp{device: uint64(stat.Dev), inode: stat.Ino, mode: uint32(stat.Mode), size: stat.Size, changed: stat.Ctim.Nano()}
}
