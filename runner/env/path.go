package env

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Guarded returns the list with a PATH that has no relative folder and none
// within the writable ones, where a command could have put any program.
func (l List) Guarded(writable ...string) List {
	kept := slices.DeleteFunc(filepath.SplitList(l.Get("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || slices.ContainsFunc(writable, func(root string) bool {
			rel, err := filepath.Rel(root, dir)
			return err == nil && filepath.IsLocal(rel)
		})
	})
	return l.With("PATH", strings.Join(kept, string(filepath.ListSeparator)))
}

// Find returns the file of a program on the list's PATH, or "".
func (l List) Find(program string) string {
	for _, dir := range filepath.SplitList(l.Get("PATH")) {
		if found, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return found
		}
	}
	return ""
}
