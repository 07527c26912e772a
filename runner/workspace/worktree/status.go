package worktree

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// Status says what a worktree holds that is nowhere else.
type Status struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// Branch is the one that is checked out, or empty if HEAD is detached.
	Branch string `json:"branch"`
	// Uncommitted are the changed and untracked files, the included files that
	// differ from their originals, the submodules that were filled in, and the ignored
	// files. Dependencies and caches count only in a worktree that was kept for its work.
	Uncommitted []string `json:"uncommitted"`
	// Unmerged counts the commits that no other branch, tag or remote branch has.
	Unmerged int `json:"unmerged_commits"`
	// InUse is true while a run is in it, or "git worktree lock" holds it.
	InUse bool `json:"in_use"`
	// Missing is true if the folder was deleted by hand.
	Missing bool `json:"missing"`
}

// List describes the worktrees, by name.
func (s *Set) List(ctx context.Context) ([]Status, error) {
	list := []Status{}
	for _, r := range s.records() {
		status, err := s.status(ctx, r)
		if err != nil {
			return nil, err
		}
		list = append(list, status)
	}
	return list, nil
}

func (s *Set) status(ctx context.Context, r record) (Status, error) {
	status := Status{Name: r.name, Path: r.path, Missing: !exists(r.path) || exists(r.unfinished()), Uncommitted: []string{}}
	inUse := r.inUse()
	free, err := inUse.TryLock()
	if err != nil {
		return status, err
	}
	_ = inUse.Unlock()
	status.InUse = !free || exists(filepath.Join(r.admin, "locked"))
	workTree := r.path
	if status.Missing {
		workTree = s.repo.WorkTree
	}
	g, err := s.open(workTree, r.admin)
	if err != nil {
		return status, err
	}
	defer g.Close()
	status.Branch, _ = g.Output(ctx, "symbolic-ref", "--quiet", "--short", "HEAD") // fails when detached
	count, err := g.Output(ctx, "rev-list", "--count", "--ignore-missing", "HEAD", r.branchRef(),
		"--not", "--exclude="+branchPrefix+r.name, "--branches", "--tags", "--remotes", "--")
	if err != nil {
		return status, err
	}
	if status.Unmerged, err = strconv.Atoi(count); err != nil || status.Missing {
		return status, err
	}
	names, err := s.uncommitted(ctx, g, r)
	status.Uncommitted = append(status.Uncommitted, names...)
	return status, err
}

func (s *Set) uncommitted(ctx context.Context, g *git.Git, r record) ([]string, error) {
	changed, err := g.List(ctx, git.Command{Args: []string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"}})
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, line := range changed {
		names[line[len("XY "):]] = true
	}
	included, err := s.included(ctx, g)
	if err != nil {
		return nil, err
	}
	for _, name := range included {
		// From inside the worktree there is no original to compare with.
		names[name] = true
		if r.path != s.repo.WorkTree && isCopy(filepath.Join(r.path, name), filepath.Join(s.repo.WorkTree, name)) {
			delete(names, name)
		}
	}
	ignored, err := s.ignored(ctx, g, r)
	if err != nil {
		return nil, err
	}
	if !exists(r.kept()) {
		ignored = withoutCaches(ignored)
	}
	for _, name := range ignored {
		names[name] = true
	}
	// Git is kept out of submodules, so any that is there may hold work.
	staged, err := g.List(ctx, git.Command{Args: []string{"ls-files", "-z", "--stage"}})
	for _, line := range staged {
		if _, name, _ := strings.Cut(line, "\t"); strings.HasPrefix(line, "160000") && exists(filepath.Join(r.path, name, ".git")) {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names)), err
}

// withoutCaches drops dependencies and caches from a list of ignored files. It knows a cache
// by its name, or by the tag that tools such as Cargo put in its folder.
func withoutCaches(ignored []string) []string {
	var tagged []string
	for _, name := range ignored {
		if folder, found := strings.CutSuffix(name, "/CACHEDIR.TAG"); found {
			tagged = append(tagged, folder+"/")
		}
	}
	return slices.DeleteFunc(ignored, func(name string) bool {
		isTagged := slices.ContainsFunc(tagged, func(folder string) bool { return strings.HasPrefix(name, folder) })
		return isTagged || pathpolicy.IsInstalledOrCached(name)
	})
}
