package sandbox

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
)

func detect() abilities {
	can := abilities{landlock: host.LandlockVersion()}
	setting := func(name string) string {
		text, _ := os.ReadFile("/proc/sys/" + name)
		return strings.TrimSpace(string(text))
	}
	// The kernel finds this request invalid, since it also asks for the
	// impossible. A container's filter forbids it before that.
	const impossible = unix.CLONE_PIDFD
	can.namespaces = unix.Unshare(unix.CLONE_NEWUSER|impossible) == unix.EINVAL &&
		setting("user/max_user_namespaces") != "0" &&
		(os.Geteuid() == 0 || setting("kernel/unprivileged_userns_clone") != "0" &&
			setting("kernel/apparmor_restrict_unprivileged_userns") != "1")
	can.namespaces = can.namespaces && host.CanMount()
	if can.landlock == 0 && !can.namespaces {
		can.lack = "this needs Linux 5.15 or later with Landlock or user namespaces, and the kernel or the container's runtime allows neither"
	}
	return can
}
