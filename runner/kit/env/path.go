package env

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// SystemPath stands in for a PATH with no folder.
const SystemPath = "/usr/local/bin:/usr/bin:/bin"

// Guarded returns the list with a PATH that has no relative folder and none
// within the writable ones, where a command could have put any program.
func (l List) Guarded(writable ...string) List {
	given := filepath.SplitList(cmp.Or(l.Get("PATH"), l.Get("Path")))
	kept := slices.DeleteFunc(given, func(dir string) bool {
		if !filepath.IsAbs(dir) {
			return true
		}
		// The PATH may reach a workspace through a link, as one in a linked home
		// does, and name a folder that a command has yet to make.
		linked := pathpolicy.Resolve(dir)
		return slices.ContainsFunc(writable, func(root string) bool { return within(root, dir) || within(root, linked) })
	})
	// To a shell, an empty PATH is the current folder.
	return l.Without("Path").With("PATH", cmp.Or(strings.Join(kept, string(filepath.ListSeparator)), SystemPath))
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
