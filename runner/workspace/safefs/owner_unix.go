//go:build unix

package safefs

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner settles for the group when only root could keep the user.
func keepOwner(f *os.File, like fs.FileInfo) {
	if st, ok := like.Sys().(*syscall.Stat_t); ok && f.Chown(int(st.Uid), int(st.Gid)) != nil {
		_ = f.Chown(-1, int(st.Gid))
	}
}
