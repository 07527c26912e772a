//go:build !unix

package main

import "os"

// awaitHangup cannot tell here; the next write finds a closed pipe.
func awaitHangup(*os.File) bool { return false }
