package git

import (
	"os/exec"

	"github.com/blitz-runner/blitz/runner/kit/child"
)

func supervise(cmd *exec.Cmd) error { return child.Run(cmd) }
