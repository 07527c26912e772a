// Command blitz is a headless coding agent, driven by JSON lines.
package main

import (
	"os"

	_ "github.com/blitz-runner/blitz/cmd/blitz/headroom"
)

// version is set by the linker.
var version = "dev"

func main() {
	os.Exit(run(newProcess(), os.Args[1:]))
}
