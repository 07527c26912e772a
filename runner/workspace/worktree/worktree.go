// Package worktree gives a session a git worktree of its own: the folder
// .blitz/worktrees/NAME in the repository, on the branch blitz/NAME.
//
// These are ordinary worktrees, which the user's git can list and merge. No hook
// or filter runs when one is made. Removing one loses no uncommitted work unless
// that is forced, and never deletes a branch that has commits of its own.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

const branchPrefix = "blitz/"

// A Set is the worktrees that Blitz made in one repository.
type Set struct {
	// Withheld, if set, picks the included files that are not copied.
	Withheld func(abs string) bool

	environ env.List
	// repo is the checkout that the user is in, and dir their place in it.
	repo *git.Repo
	dir  string
	// folder holds the worktrees. It is the same from any checkout of the repository.
	folder string
}

// In returns the set of the repository that holds dir. It starts no process.
func In(dir string, environ env.List) (*Set, error) {
	dir = pathpolicy.Resolve(dir)
	repo, err := git.Find(dir)
	if err != nil {
		return nil, fmt.Errorf("worktrees need git, and %s is %w", dir, err)
	}
	repo.CommonDir = pathpolicy.Resolve(repo.CommonDir)
	top := repo.WorkTree
	if filepath.Base(repo.CommonDir) == ".git" {
		top = filepath.Dir(repo.CommonDir)
	}
	folder := filepath.Join(top, ".blitz", "worktrees")
	if pathpolicy.Resolve(folder) != folder {
		return nil, fmt.Errorf("%s leads through a link, so worktrees would land elsewhere; make it a plain folder", folder)
	}
	return &Set{environ: environ, repo: repo, dir: dir, folder: folder}, nil
}

// A record is a worktree as git has registered it; see gitrepository-layout(5).
type record struct {
	name, path string
	// admin holds the worktree's HEAD and index.
	admin string
}

func (r record) branchRef() string { return "refs/heads/" + branchPrefix + r.name }

// inUse is held, shared, by each run in the worktree.
func (r record) inUse() *flock.Flock { return flock.New(filepath.Join(r.admin, "blitz-in-use")) }

// unfinished exists until the files are checked out.
func (r record) unfinished() string { return filepath.Join(r.admin, "blitz-unfinished") }

func (r record) erase() error { return errors.Join(plainfile.RemoveAll(r.path), os.RemoveAll(r.admin)) }

// admins lists the git directories of all linked worktrees, the user's own too.
func (s *Set) admins() (dirs []string) {
	parent := filepath.Join(s.repo.CommonDir, "worktrees")
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(parent, entry.Name()))
	}
	return dirs
}

func (s *Set) records() (records []record) {
	for _, admin := range s.admins() {
		link, _ := os.ReadFile(filepath.Join(admin, "gitdir"))
		path := filepath.Dir(strings.TrimSpace(string(link)))
		if !filepath.IsAbs(path) {
			path = filepath.Join(admin, path)
		}
		if filepath.Dir(path) == s.folder {
			records = append(records, record{name: filepath.Base(path), path: path, admin: admin})
		}
	}
	slices.SortFunc(records, func(a, b record) int { return strings.Compare(a.name, b.name) })
	return records
}

func (s *Set) record(name string) (record, bool) {
	for _, r := range s.records() {
		if r.name == name {
			return r, true
		}
	}
	return record{name: name, path: filepath.Join(s.folder, name)}, false
}

// lock keeps other runs from adding and removing worktrees meanwhile.
func (s *Set) lock(ctx context.Context) (release func(), err error) {
	if err := os.MkdirAll(s.folder, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(s.repo.CommonDir, "blitz-worktrees"))
	if _, err := lock.TryLockContext(ctx, 25*time.Millisecond); err != nil {
		return nil, err
	}
	// This hides the folder from git without a change to any file of the user's.
	if ignore := filepath.Join(s.folder, ".gitignore"); !exists(ignore) {
		if err := os.WriteFile(ignore, []byte("*\n"), 0o666); err != nil {
			return nil, errors.Join(err, lock.Unlock())
		}
	}
	return func() { _ = lock.Unlock() }, nil
}

// open prepares git for a checkout, whatever its .git file says by now.
func (s *Set) open(workTree, gitDir string) (*git.Git, error) {
	return git.Open(&git.Repo{WorkTree: workTree, GitDir: gitDir, CommonDir: s.repo.CommonDir}, s.environ)
}

// checkedOut reports whether any checkout is on the branch.
func (s *Set) checkedOut(ctx context.Context, ref string) (bool, error) {
	for _, gitDir := range append(s.admins(), s.repo.CommonDir) {
		g, err := s.open(s.folder, gitDir)
		if err != nil {
			return false, err
		}
		head, _ := g.Output(ctx, "symbolic-ref", "--quiet", "HEAD") // fails when detached
		g.Close()
		if head == ref {
			return true, nil
		}
	}
	return false, ctx.Err()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
