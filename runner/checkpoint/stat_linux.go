package checkpoint

import (
	"io/fs"
	"syscall"
)

// O_NONBLOCK spares the system calls that Go would make to set it and take it back.
const folderFlags = syscall.O_NONBLOCK | syscall.O_RDONLY | syscall.O_DIRECTORY | syscall.O_NOFOLLOW

// changeTime is the inode's time, which no program can set back.
func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }
