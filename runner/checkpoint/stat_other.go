//go:build !linux && !darwin

package checkpoint

import (
	"io/fs"
	"os"
)

const folderFlags = os.O_RDONLY

func changeTime(info fs.FileInfo) int64 { return info.ModTime().UnixNano() }
