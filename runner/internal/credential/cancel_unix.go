//go:build unix

package credential

import (
	"os/exec"
	"syscall"
)

// cancelWithChildren also takes the terminal away, so a prompt for a password
// fails instead of waiting.
func cancelWithChildren(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
