package git

import "os/exec"

func supervise(cmd *exec.Cmd) error { return cmd.Run() }
