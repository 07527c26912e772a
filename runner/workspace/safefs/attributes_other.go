//go:build !linux

package safefs

import "os"

func keepAttributes(_, _ *os.File) {}
