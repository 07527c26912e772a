package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/git"
	"github.com/blitz-runner/blitz/runner/pathpolicy"
	"github.com/blitz-runner/blitz/runner/sandbox/gitguard"
)

// A survey is what must be known of the disk before commands can be confined.
// Its paths have their links resolved.
type survey struct {
	writable []string
	// hidden are blocked files and folders, anywhere.
	hidden []string
	// elsewhere are those of them that belong to other projects.
	elsewhere []string
	// closed are hidden too where there are namespaces.
	closed []string
	// staged holds what git has of the hidden files that it tracks.
	staged map[string]string
	// workTrees are the folders that are, or may become, the top of a repository.
	workTrees []string
	cache     string
}

func (s *Sandbox) takeSurvey() (*survey, error) {
	policy := s.policy
	s.widen.Store(false)
	found := &survey{writable: slices.Clone(policy.Roots)}
	project := policy.Roots[0]
	found.writable = append(found.writable, pathpolicy.Resolve(policy.Temp))
	for _, path := range policy.Writable {
		// In a root it is writable already, or a link that the checkout chose.
		if !withinAny(policy.Roots, path) {
			found.writable = append(found.writable, pathpolicy.Resolve(path))
		}
	}
	if slices.Contains(found.writable, "/") {
		return nil, errors.New("commands are refused: with / writable there is no boundary; choose a workspace with --dir")
	}
	w := s.walkRoots()
	for _, root := range policy.Roots {
		found.workTrees = append(found.workTrees, root)
		if repo, err := git.Find(root); err == nil && gitguard.Belongs(repo) {
			found.workTrees = append(found.workTrees, repo.WorkTree)
			found.writable = append(found.writable, pathpolicy.Resolve(repo.CommonDir))
			if root == policy.Roots[0] {
				project = repo.CommonDir
			}
		}
	}
	// Projects share no cache, so that a stranger's code cannot poison another's build.
	key := sha256.Sum256([]byte(project))
	found.cache = pathpolicy.Resolve(filepath.Join(policy.Cache, "builds", fmt.Sprintf("%x", key[:8])))
	if found.canWrite(found.cache) {
		// Blitz's home lies in a writable folder, and must be hidden whole.
		found.cache = filepath.Join(pathpolicy.Resolve(policy.Temp), "builds")
	}
	found.writable = append(found.writable, found.cache)
	found.workTrees = append(found.workTrees, w.workTrees...)
	found.hide(policy, w, true, s.authors.agentWrote)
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
// the same content anyway, or its template does, or if it was not hidden before and the agent wrote it.
// A tracked one with other content shows as git has it, so that no change is staged.
// If wide is set, other projects are searched too.
func (s *survey) hide(policy Policy, w *walk, wide bool, agentWrote func(path string) bool) {
	if wide {
		s.elsewhere = slices.DeleteFunc(searchElsewhere(w.ctx, policy, slices.Concat(s.writable, w.around, w.outside)), s.canWrite)
	}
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
	before, open, mixed := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, path := range s.hidden {
		before[path] = true
	}
	s.hidden = slices.Concat(w.outside, s.elsewhere, []string{pathpolicy.Resolve(policy.State)})
	s.closed, s.staged = w.closed, map[string]string{}
	for _, file := range w.blocked {
		entry, tracked := staged[file.path]
		open[file.path] = tracked && !entry.Differs || !tracked && copiesTemplate(policy, file.path) ||
			!before[file.path] && !before[file.group] && s.canWrite(file.path) && agentWrote(file.path)
		if tracked && !open[file.path] {
			s.staged[file.path] = entry.Content
		}
		// A folder with such a file in it is hidden file by file.
		mixed[file.group] = mixed[file.group] || open[file.path] || tracked && file.path != file.group
	}
	for _, file := range w.blocked {
		if !open[file.path] && mixed[file.group] != (file.path == file.group) {
			s.hidden = append(s.hidden, file.path)
		}
	}
}

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return pathpolicy.Within(dir, path) })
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
			kept, seen[path] = append(kept, path), true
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
