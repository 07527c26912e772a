//go:build !linux

package background

import (
	"fmt"
	"net"
)

// maxAddress is the longest path of a socket on macOS.
const maxAddress = 103

// atSocket calls use with the address of one of the run's sockets.
func (r Run) atSocket(name string, use func(*net.UnixAddr) error) error {
	if len(r.path(name)) > maxAddress {
		return fmt.Errorf("%s is too long for a socket; set BLITZ_HOME to a shorter path", r.path(name))
	}
	return use(&net.UnixAddr{Net: "unix", Name: r.path(name)})
}

// fromOutside leaves it to the sandbox to keep commands from the socket.
func fromOutside(*net.UnixConn) bool { return true }
