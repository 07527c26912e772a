package eval

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// A lab makes copies of a repository's past, from which nothing leads to its future.
// Agents and tests run in the same kind of copy, so a task that was found can be worked on.
type lab struct {
	run     runner.Config
	timeout time.Duration
	repo    *git.Repo
	git     *git.Git
	masker  *secret.Masker
	// folder is the project's, from the top of the repository.
	folder string
	// closed are the patterns of all that holds the repository's later commits.
	closed []string
	// temp holds the copies.
	temp string

	// parents are those of the candidates.
	parents []string
	warming sync.Once
	// warm is the copy whose caches all others start with, or nil.
	warm *snapshot
}

func openLab(run runner.Config, timeout time.Duration) (*lab, error) {
	run.Dir = pathpolicy.Resolve(run.Dir)
	options := run.Workspace()
	options.PermissionMode = "default" // The sandboxed mode's own error would advise another mode.
	survey, err := workspace.Survey(options)
	if err != nil {
		return nil, err
	}
	if shell := survey.Protections.Shell; shell != sandbox.On {
		return nil, streamio.Fail(streamio.UsageError, "eval needs the sandbox to keep the fixes from the agent, and that is %s; see `blitz doctor`", shell)
	}
	l := &lab{run: run, timeout: timeout, masker: survey.Masker, temp: workspace.NewTempDir(run.Env)}
	if l.repo, err = git.Find(run.Dir); err != nil {
		return nil, streamio.Fail(streamio.UsageError, "%s is %w, and the tasks come from a history; run this in a clone, or name one with --dir", run.Dir, err)
	}
	folder, err := filepath.Rel(l.repo.WorkTree, run.Dir)
	if err != nil {
		return nil, err
	}
	l.folder = filepath.ToSlash(folder)
	for _, place := range placesOf(l.repo) {
		if pathpolicy.Within(place, l.temp) {
			return nil, streamio.Fail(streamio.UsageError, "the temporary folder is in %s, which the agent must not see; set TMPDIR to one outside it", place)
		}
		l.closed = append(l.closed, pathpolicy.Escape(place))
	}
	if l.git, err = git.Open(l.repo, run.Env); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *lab) close() {
	if l.warm != nil {
		l.warm.remove()
	}
	l.git.Close()
	_ = plainfile.RemoveAll(l.temp) // It is in the temporary folder.
}

// placesOf lists a repository's checkouts, and the folders of its objects. The
// sandbox shows none of them, unless they lie in a folder such as /opt or on the PATH.
func placesOf(repo *git.Repo) []string {
	read := func(path string) string {
		text, _ := plainfile.Read(path, 1<<20) // Most repositories have no such file.
		return string(text)
	}
	places := []string{repo.WorkTree, repo.CommonDir}
	objects := filepath.Join(repo.CommonDir, "objects")
	for line := range strings.Lines(read(filepath.Join(objects, "info", "alternates"))) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			places = append(places, filepath.Dir(pathpolicy.Absolute(objects, line)))
		}
	}
	worktrees, _ := os.ReadDir(filepath.Join(repo.CommonDir, "worktrees"))
	for _, entry := range worktrees {
		dir := filepath.Join(repo.CommonDir, "worktrees", entry.Name())
		places = append(places, pathpolicy.Absolute(dir, strings.TrimSpace(read(filepath.Join(dir, "gitdir")))))
	}
	if origin := strings.TrimPrefix(repo.Settings()["remote.origin.url"], "file://"); filepath.IsAbs(origin) {
		places = append(places, origin)
	}
	for i, place := range places {
		places[i] = pathpolicy.Resolve(strings.TrimSuffix(filepath.Clean(place), string(filepath.Separator)+".git"))
	}
	return slices.Compact(slices.Sorted(slices.Values(places)))
}

// A snapshot is a copy of one commit that has been set up, with a home of its own.
type snapshot struct {
	run    runner.Config
	caches string
	remove func()
}

// open copies a commit for a run, and runs its setup.
func (l *lab) open(ctx context.Context, run runner.Config, commit string) (*snapshot, error) {
	l.warming.Do(func() { l.warmUp(ctx) })
	return l.copy(ctx, run, commit)
}

func (l *lab) copy(ctx context.Context, run runner.Config, commit string) (_ *snapshot, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := os.MkdirAll(l.temp, 0o700); err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp(l.temp, "")
	if err != nil {
		return nil, err
	}
	cleanUp := func() {}
	remove := func() {
		cleanUp()
		_ = plainfile.RemoveAll(root) // No other copy can see it.
	}
	defer func() {
		if err != nil {
			remove()
		}
	}()
	// Some tools take a project's name from its folder.
	top := filepath.Join(root, "work", filepath.Base(l.repo.WorkTree))
	if err := os.MkdirAll(top, 0o777); err != nil {
		return nil, err
	}
	if err := l.git.CopyTree(ctx, commit, top); err != nil {
		return nil, fmt.Errorf("%.12s cannot be copied; a partial clone needs `git fetch --refetch --no-filter`: %w", commit, err)
	}
	home := filepath.Join(root, "home")
	run = l.seal(run, filepath.Join(top, l.folder), home)
	if l.warm != nil {
		if err := os.CopyFS(sandbox.SealedCaches(home), os.DirFS(l.warm.caches)); err != nil {
			return nil, fmt.Errorf("the build caches cannot be copied: %w", err)
		}
	}
	ctx, clock := l.withTimeout(ctx)
	defer clock.Stop()
	if run, cleanUp, err = runner.SetUp(ctx, run); err != nil {
		return nil, err
	}
	return &snapshot{run: run, caches: sandbox.SealedCaches(home), remove: remove}, nil
}

// seal moves a run into a copy, and closes every way to the present.
func (l *lab) seal(run runner.Config, dir, home string) runner.Config {
	run.Dir = dir
	run.Origin.Repository = l.repo.WorkTree
	run.BlockedPaths = slices.Concat(run.BlockedPaths, l.closed)
	run.Project = project{past: markdown.Disk(dir), present: markdown.Disk(l.run.Dir)}
	run.Offer = func(tool string) bool { return !strings.HasPrefix(tool, "web_") && !strings.HasPrefix(tool, "browser") }
	run.NoNotes = true
	run.StrictMCP = true
	run.Unshared = true
	run.ForCommit = true // Only what git would take is judged.
	return run.Sealed(home)
}

// warmUpBefore says which commits the shared caches must know nothing of.
func (l *lab) warmUpBefore(candidates []*task) {
	for _, t := range candidates {
		l.parents = append(l.parents, t.parent)
	}
}

// warmUp builds and tests an ancestor of all tasks, so that no copy has to fetch
// and compile everything anew. If that fails, they are only slower.
func (l *lab) warmUp(ctx context.Context) {
	ancestor, err := l.git.Output(ctx, append([]string{"merge-base", "--octopus"}, l.parents...)...)
	if err != nil {
		return
	}
	copied, err := l.copy(ctx, l.run, ancestor)
	if err != nil {
		return
	}
	_, _ = l.test(ctx, copied)
	if _, err := os.Stat(copied.caches); errors.Is(err, fs.ErrNotExist) {
		copied.remove()
		return
	}
	l.warm = copied
}
