//go:build !unix

package safefs

import (
	"io/fs"
	"os"
)

// keepOwner does nothing here: a new file takes its folder's access list.
func keepOwner(*os.File, fs.FileInfo) {}
