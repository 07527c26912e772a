package ignore

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// An index is a repository's tracked files. It is read when it is first asked.
type index struct {
	base    int // the length of the work tree's path, with a last slash
	entries func() []git.IndexEntry
}

func newIndex(repo *git.Repo) *index {
	return &index{base: baseOf(repo.WorkTree), entries: sync.OnceValue(repo.Index)}
}

// Tracks reports whether git tracks an entry of the folder that the rules are
// for, or anything inside it. Git ignores no such file, whatever the rules say.
func (r Rules) Tracks(path string, isDir bool) bool {
	if r.index == nil {
		return false
	}
	entries := r.index.entries()
	byPath := func(e git.IndexEntry, path string) int { return strings.Compare(e.Path, path) }
	rel := filepath.ToSlash(path)[r.index.base:]
	if _, found := slices.BinarySearchFunc(entries, rel, byPath); found || !isDir {
		return found
	}
	next, _ := slices.BinarySearchFunc(entries, rel+"/", byPath)
	return next < len(entries) && strings.HasPrefix(entries[next].Path, rel+"/")
}
