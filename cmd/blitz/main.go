// Command blitz is a headless coding agent, driven by JSON lines.
package main

import (
	"os"
	"path/filepath"
	"strings"
)

// version is set by the linker.
var version = "dev"

func main() {
	args := os.Args[1:]
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == "blitz-claude" {
		args = append([]string{"claude"}, args...)
	}
	os.Exit(run(newProcess(), args))
}
