package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/git"
	"github.com/blitz-runner/blitz/runner/pathpolicy"
	"github.com/blitz-runner/blitz/runner/sandbox/gitguard"
)

// checkoutsAround lists the work trees that the roots are only a part of, and the
// checkouts that they are worktrees of. A project's secrets lie there too. A
// repository that holds the whole home folder is no project.
func checkoutsAround(policy Policy) (tops []string) {
	for _, root := range policy.Roots {
		if repo, err := git.Find(root); err == nil && gitguard.Belongs(repo) {
			tops = append(tops, repo.WorkTree)
			if common := pathpolicy.Resolve(repo.CommonDir); filepath.Base(common) == ".git" {
				tops = append(tops, filepath.Dir(common))
			}
		}
	}
	return outermost(slices.DeleteFunc(tops, func(top string) bool {
		return withinAny(policy.Roots, top) || top == filepath.Dir(top) || pathpolicy.Within(top, pathpolicy.Resolve(policy.Env.Home()))
	}))
}

// readBeside searches a folder for blocked files. It passes over what is known:
// the roots, and what is closed already.
func (w *walk) readBeside(dir string, known map[string]bool) {
	if w.ctx.Err() != nil || known[dir] {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := dir + "/" + entry.Name()
		if entry.IsDir() {
			if name := entry.Name(); name != ".git" && name != "node_modules" {
				w.spread(func() { w.readBeside(path, known) })
			}
		} else if _, blocked := w.paths.Blocked(path); blocked && !known[path] {
			w.note(path, path, entry.Type())
		}
	}
}
