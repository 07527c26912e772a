//go:build !linux

package markdown

import "os"

func openDirect(string) (*os.File, bool) { return nil, false }
