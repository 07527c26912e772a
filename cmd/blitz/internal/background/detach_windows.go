package background

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// detached puts a process beyond the signals of its caller's console.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

func terminate(process *os.Process) { _ = process.Kill() }
