//go:build unix

package git

import (
	"os/exec"
	"runtime"
	"syscall"

	"github.com/blitz-runner/blitz/runner/kit/child"
)

// supervise runs git so that cancelling also ends its transport programs.
// SIGTERM lets git remove its lock files; it is killed a second later.
func supervise(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	// To the kernel the parent is this thread, so it must outlive the command.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return child.Run(cmd)
}
