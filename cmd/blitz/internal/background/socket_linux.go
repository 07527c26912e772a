package background

import (
	"bytes"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// atSocket calls use with an address of one of the run's sockets. An address has
// at most 107 bytes, so it goes through a descriptor of the folder.
func (r Run) atSocket(name string, use func(*net.UnixAddr) error) error {
	dir, err := os.Open(r.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name)})
}

// fromOutside reports whether the peer is none of this process's descendants.
// The sandbox keeps commands from the socket; this holds where it is off, too.
func fromOutside(conn *net.UnixConn) bool {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	var peer *unix.Ucred
	if raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) }) != nil || err != nil {
		return false
	}
	for pid := int(peer.Pid); pid > 1; {
		if pid == os.Getpid() {
			return false
		}
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if err != nil {
			// A peer that is gone could have been anyone. An ancestor may be hidden.
			return pid != int(peer.Pid)
		}
		var state string
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &pid); err != nil {
			return false
		}
	}
	return true
}
