//go:build unix

package background

import (
	"os"
	"syscall"
)

// detached puts a process beyond the signals of its caller's terminal.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func terminate(process *os.Process) { _ = process.Signal(syscall.SIGTERM) }
