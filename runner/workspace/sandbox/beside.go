package sandbox

import (
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/gitguard"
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

// ownScratch returns the scratch worktree that holds the workspace, or "". The
// worktrees beside it are closed whole: if each task of a batch searched those of
// all the others, the work would grow with the square of their number.
func ownScratch(policy Policy) string {
	const start = "/.blitz/worktrees/scratch--"
	checkout, rest, isScratch := strings.Cut(policy.Roots[0], start)
	if !isScratch || runtime.GOOS != "linux" {
		return ""
	}
	number, _, _ := strings.Cut(rest, "/")
	return checkout + start + number
}

// readBeside searches a folder for blocked files. It passes over what is known:
// the roots, and what is closed already.
func (w *walk) readBeside(dir string, known map[string]bool) {
	for _, entry := range w.list(dir) {
		switch name, path := entry.Name(), filepath.Join(dir, entry.Name()); {
		case known[path], name == "node_modules":
		case name == ".git" && !slices.Contains(w.around, dir):
			w.checkFile(filepath.Join(path, "config"), 0) // where another checkout's token is kept
		case name == ".git":
		case entry.IsDir():
			w.spread(func() { w.readBeside(path, known) })
		default:
			w.checkFile(path, entry.Type())
		}
	}
}

func (w *walk) checkFile(path string, kind fs.FileMode) {
	if _, blocked := w.paths.Blocked(path); blocked {
		w.note(path, path, kind)
	}
}
