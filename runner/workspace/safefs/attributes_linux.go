package safefs

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// maxAttribute is Linux's limit on a value, and on the list of names.
const maxAttribute = 64 << 10

// keepAttributes copies a file's access list, label and user's attributes, where the file system
// allows it. Without its list, the file's group would get what only named users had.
// Capabilities and signatures were given to the old content, and so are left behind.
func keepAttributes(f, old *os.File) {
	from := int(old.Fd())
	if size, err := unix.Flistxattr(from, nil); size == 0 || err != nil {
		return
	}
	buffer := make([]byte, maxAttribute)
	size, err := unix.Flistxattr(from, buffer)
	if err != nil {
		return
	}
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		if !strings.HasPrefix(name, "user.") && !strings.HasPrefix(name, "system.") && name != "security.selinux" {
			continue
		}
		if size, err := unix.Fgetxattr(from, name, buffer); err == nil {
			_ = unix.Fsetxattr(int(f.Fd()), name, buffer[:size], 0)
		}
	}
}
