package worktree

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// Apart lists what a run in w must not see: the files of the user's checkout
// and of the other worktrees. Blocked files are looked for only in a run's own
// folders, so those here would lie open. Left out are the added folders, git's
// own, and installed dependencies, which Node and Python find from a worktree.
func (s *Set) Apart(w *Worktree, added []string) (paths []string) {
	open := []string{filepath.Join(s.folder, w.Name), s.repo.CommonDir}
	for _, dir := range added {
		open = append(open, pathpolicy.Resolve(dir))
	}
	var visit func(dir string)
	visit = func(dir string) {
		if slices.ContainsFunc(open, func(o string) bool { return pathpolicy.Within(o, dir) }) {
			return
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			switch path := filepath.Join(dir, entry.Name()); {
			case entry.Type()&os.ModeSymlink != 0: // blocking a link would block its target, wherever that is
			case entry.Name() == "node_modules" || exists(filepath.Join(path, "pyvenv.cfg")):
			case slices.ContainsFunc(open, func(o string) bool { return pathpolicy.Within(path, o) }):
				visit(path)
			default:
				paths = append(paths, path)
			}
		}
	}
	top := filepath.Dir(filepath.Dir(s.folder))
	visit(top)
	if !pathpolicy.Within(top, s.repo.WorkTree) {
		visit(s.repo.WorkTree)
	}
	return paths
}
