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
		// The PATH may reach a workspace through a link, as one in a linked home does.
		linked, _ := filepath.EvalSymlinks(dir) // What is not there has no program.
		return !filepath.IsAbs(dir) || slices.ContainsFunc(writable, func(root string) bool { return within(root, dir) || within(root, linked) })
	})
	return l.With("PATH", strings.Join(kept, string(filepath.ListSeparator)))
}

func within(root, path string) bool {
	rel, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(rel)
}

// Find returns the file of a program on the list's PATH, or "". Relative folders
// are skipped: the checkout would choose the program.
func (l List) Find(program string) string {
	for _, dir := range filepath.SplitList(l.Get("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return found
		}
	}
	return ""
}
