//go:build !unix

package blitztest

import "syscall"

// asUser is never reached where there is no root.
func asUser(uint32) *syscall.SysProcAttr { return nil }
