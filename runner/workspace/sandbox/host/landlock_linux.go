package host

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that first have these abilities.
const (
	// LandlockTruncate stops truncate(2).
	LandlockTruncate = 3
	// LandlockScopes stops signals to other processes, and abstract Unix sockets.
	LandlockScopes = 6
	// LandlockUnixSockets stops connections to Unix sockets by path.
	LandlockUnixSockets = 9
)

const (
	accessUnixSocket = 1 << 16
	accessRead       = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE
	accessDevices    = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	// accessToFile is all that can be granted on something that is no folder.
	accessToFile = accessRead | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | accessUnixSocket
)

// LandlockVersion is zero when the kernel has no Landlock.
func LandlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// restrictFiles makes the system calls itself, because Landlock libraries bind
// every thread and the supervisor's must stay free.
func restrictFiles(c Confinement) error {
	if c.Landlock == 0 {
		return nil
	}
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER - 1}
	if c.Landlock >= LandlockRefer {
		attributes.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if c.Landlock >= LandlockTruncate {
		attributes.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if c.Landlock >= LandlockScopes {
		attributes.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if c.Landlock >= LandlockUnixSockets {
		attributes.Handled_access_fs |= accessUnixSocket
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return errno
	}
	defer closeAll([]int{int(ruleset)})

	// Of the devices, root could otherwise read the disks.
	shared := []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"}
	for _, grant := range []struct {
		paths  []string
		access uint64
	}{
		{[]string{"/"}, unix.LANDLOCK_ACCESS_FS_READ_DIR},
		{c.Readable, accessRead},
		{shared, accessToFile&^accessUnixSocket | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
			unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR},
		{c.Shared, ^uint64(accessDevices | accessUnixSocket)},
		{c.Writable, ^uint64(accessDevices)},
	} {
		for _, path := range grant.paths {
			if err := allow(ruleset, path, grant.access&attributes.Handled_access_fs); err != nil {
				return step(path, err)
			}
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func allow(ruleset uintptr, path string, access uint64) error {
	// A link is granted as itself, to no effect: its target has its own rule or none.
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil //nolint:nilerr // what we cannot reach needs no rule
	}
	defer closeAll([]int{fd})
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= accessToFile
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 && errno != unix.EBADFD { // such as a mounted namespace, which is no file
		return errno
	}
	return nil
}
