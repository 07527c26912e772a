//go:build unix

package git

import (
	"os/exec"
	"runtime"
	"syscall"
)

// supervise runs git so that cancelling also ends its transport programs.
// SIGTERM lets git remove its lock files; the command's WaitDelay then kills it.
func supervise(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	// To the kernel the parent is this thread, so it must outlive the command.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return cmd.Run()
}
