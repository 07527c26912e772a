//go:build !linux

package sandbox

import (
	"os"
	"runtime"
)

func detect() abilities {
	if runtime.GOOS != "darwin" {
		return abilities{lack: "Blitz has no sandbox for " + runtime.GOOS}
	}
	if _, err := os.Stat(sandboxExec); err != nil {
		return abilities{lack: err.Error()}
	}
	return abilities{seatbelt: true}
}
