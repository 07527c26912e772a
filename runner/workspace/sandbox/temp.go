package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// TempDir returns the folder for Blitz's own temporary files. Without namespaces,
// commands write the machine's /tmp, where they could swap such a file for a link.
func TempDir(environ env.List) string {
	const apart = "/var/tmp"
	dir := pathpolicy.Resolve(cmp.Or(environ.Get("TMPDIR"), os.TempDir()))
	if dir != "/tmp" {
		return dir
	}
	if can := detect(); can.namespaces || can.lack != "" || !canCreateIn(apart) {
		return dir
	}
	return pathpolicy.Resolve(apart)
}

func canCreateIn(dir string) bool {
	trial, err := os.MkdirTemp(dir, "blitz-")
	return err == nil && os.Remove(trial) == nil
}

// sharedTemp returns the machine's /tmp, for commands that can have none of their own.
// That is all or nothing, so it stays closed if it holds what has to be kept from them.
func (v *view) sharedTemp() []string {
	if v.policy.Sealed {
		return nil
	}
	temp := pathpolicy.Resolve("/tmp")
	environ := v.policy.Env
	// A pipeline's runner obeys the files of its own folders.
	kept := []string{v.home, v.policy.Temp, environ.Get("RUNNER_TEMP"), environ.Get("GITHUB_ENV")}
	for _, path := range slices.Concat(kept, v.hidden, v.policy.Roots, v.opened, v.tools, filepath.SplitList(environ.Get("PATH"))) {
		if filepath.IsAbs(path) && pathpolicy.Within(temp, pathpolicy.Resolve(path)) {
			return nil
		}
	}
	return []string{temp}
}
