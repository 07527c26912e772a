package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/gitguard"
)

// A survey is what must be known of the disk before commands can be confined.
// Its paths have their links resolved.
type survey struct {
	writable []string
	// hidden are blocked files and folders, anywhere.
	hidden []string
	// open are the blocked files that are not hidden, as they were found.
	open map[string]fs.FileInfo
	// around are the checkouts that the roots are a part of.
	around []string
	// closed are hidden too where there are namespaces.
	closed []string
	// staged holds what git has of the hidden files that it tracks.
	staged map[string]string
	// workTrees are the folders that are, or may become, the top of a repository.
	workTrees []string
	// gitDirs are the common folders of the roots' repositories.
	gitDirs []string
}

var errNoBoundary = errors.New("commands are refused: with / writable there is no boundary; name a smaller folder in --dir, --add-dir or sandbox.shell_writable_paths, " +
	"or set BLITZ_SANDBOX_SHELL=external if Blitz runs in a container of its own")

func (s *Sandbox) takeSurvey() (*survey, error) {
	policy := s.policy
	found := &survey{writable: slices.Clone(policy.Roots)}
	found.writable = append(found.writable, pathpolicy.Resolve(policy.Temp))
	for _, path := range policy.Writable {
		// In a root it is writable already, or a link that the checkout chose.
		if !withinAny(policy.Roots, path) {
			found.writable = append(found.writable, pathpolicy.Resolve(path))
		}
	}
	if slices.Contains(found.writable, "/") {
		return nil, errNoBoundary
	}
	w := s.walkAll(s.ctx)
	for _, root := range policy.Roots {
		found.workTrees = append(found.workTrees, root)
		if repo, err := git.Find(root); err == nil && gitguard.Belongs(repo) {
			found.workTrees = append(found.workTrees, repo.WorkTree)
			found.writable = append(found.writable, pathpolicy.Resolve(repo.CommonDir))
			found.gitDirs = append(found.gitDirs, pathpolicy.Resolve(repo.CommonDir))
		}
	}
	found.around = w.around
	found.workTrees = append(found.workTrees, w.workTrees...)
	found.hide(policy, w, s.run.cameDuringWork)
	return found, s.ctx.Err()
}

// canWrite reports whether a path is in a writable folder.
func (s *survey) canWrite(path string) bool { return withinAny(s.writable, path) }

// foldersAbove lists the folders that a command could rename to move these paths.
func (s *survey) foldersAbove(paths []string) (dirs []string) {
	for _, path := range paths {
		for dir := filepath.Dir(path); dir != filepath.Dir(dir) && s.canWrite(filepath.Dir(dir)); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// hide chooses what to hide of a walk's finds. A file is left if "git show" gives
// the same content anyway, or its template does, or if it came during the run's work.
// A tracked one with other content shows as git has it, so that no change is staged.
func (s *survey) hide(policy Policy, w *walk, cameDuringWork func(path string) bool) {
	var paths []string
	for _, file := range w.blocked {
		if withinAny(policy.Roots, file.path) || withinAny(w.around, file.path) {
			paths = append(paths, file.path)
		}
	}
	staged, err := git.CompareStaged(w.ctx, policy.Env, paths)
	if err != nil && !errors.Is(err, git.ErrNotInstalled) && w.ctx.Err() == nil {
		policy.Notice(fmt.Sprintf("every blocked file is taken as untracked, because git could not compare its files: %v", err))
	}
	open := map[string]bool{}
	mixed := map[string]bool{}
	s.hidden = append(slices.Clone(w.outside), pathpolicy.Resolve(policy.State))
	s.open = map[string]fs.FileInfo{}
	s.closed = w.closed
	s.staged = map[string]string{}
	for _, file := range w.blocked {
		entry, tracked := staged[file.path]
		open[file.path] = tracked && !entry.Differs || !tracked && copiesTemplate(policy, file.path) || cameDuringWork(file.path)
		if open[file.path] {
			s.open[file.path], _ = os.Lstat(file.path)
		}
		if tracked && !open[file.path] {
			s.staged[file.path] = entry.Content
		}
		// A folder with such a file in it is hidden file by file.
		mixed[file.group] = mixed[file.group] || open[file.path] || tracked && file.path != file.group
	}
	for _, file := range w.blocked {
		if !open[file.path] && mixed[file.group] != (file.path == file.group) {
			s.hidden = append(s.hidden, file.path)
		} else if file.path == file.group {
			s.open[file.path], _ = os.Lstat(file.path) // Or a folder that is hidden file by file would pass for a new one.
		}
	}
}

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return pathpolicy.Within(dir, path) })
}

// passesThrough reports whether a path, or a folder on its way, lies in one of the
// folders. A command could make such a path lead anywhere.
func passesThrough(dirs []string, path string) bool {
	for {
		resolved := pathpolicy.Resolve(path)
		if withinAny(dirs, resolved) {
			return true
		}
		if resolved == path { // No link is left above it.
			return false
		}
		path = filepath.Dir(path)
	}
}

// outermost sorts paths, and drops those that lie in another.
func outermost(paths []string) (kept []string) {
	seen := map[string]bool{}
	for _, path := range slices.Sorted(slices.Values(paths)) {
		above := path
		for !seen[above] && above != filepath.Dir(above) {
			above = filepath.Dir(above)
		}
		if !seen[above] {
			kept = append(kept, path)
			seen[path] = true
		}
	}
	return kept
}

// without lists the fewest paths that make up dir less the holes. Landlock can
// only grant, and only whole trees.
func without(dir string, holes []string) (parts []string) {
	var inside []string
	for _, hole := range holes {
		if hole == dir {
			return nil
		}
		if pathpolicy.Within(dir, hole) {
			inside = append(inside, hole)
		}
	}
	if len(inside) == 0 {
		return []string{dir}
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			parts = append(parts, without(filepath.Join(dir, entry.Name()), inside)...)
		}
	}
	return parts
}
