package credential

import "os/exec"

// cancelWithChildren leaves the default, which ends the program alone.
func cancelWithChildren(*exec.Cmd) {}
