// Command blitz is a headless coding agent, driven by JSON lines.
package main

import "os"

// version is set by the linker.
var version = "dev"

func main() {
	os.Exit(run(newProcess(), os.Args[1:]))
}
