// Package gitguard keeps sandboxed commands from acting through the user's git.
//
// A hook or a setting that a command leaves in a repository would run later,
// outside the sandbox. A [Guard] compares those files after each command, and
// sets aside each change that is not known to be harmless. It also keeps the
// credentials in git's configuration from commands.
package gitguard

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/env"
	"github.com/blitz-runner/blitz/runner/git"
	"github.com/blitz-runner/blitz/runner/pathpolicy"
)

// Config names what to guard. Its paths have their links resolved.
type Config struct {
	// WorkTrees are folders that are, or may become, the top of a repository.
	WorkTrees []string
	// Writable are the folders that commands can write.
	Writable []string
	// Hidden are the files and folders that commands cannot read.
	Hidden []string
	// State is a folder that commands cannot read.
	State string
	Env   env.List
}

// A Guard watches the repositories of one sandbox. It is safe for concurrent use.
type Guard struct {
	config Config
	disk   disk
	// tops are the work trees' .git entries, and gitDirs the folders that they stand for.
	tops, gitDirs []string
	// configs and hooks are the files and folders that the user's configuration adds.
	configs, hooks []string

	mu               sync.Mutex
	accepted         snapshot
	seen             stamps // taken with accepted
	started, running int
	// quiet says that no command has had a process since the last comparison,
	// so that what has changed meanwhile is the user's doing.
	quiet bool
	// indexes are the work trees' indexes as they were at the start.
	indexes map[string]fs.FileInfo
	held    map[string]*flock.Flock // by the file whose credentials are removed
}

// New finds the files to watch.
func New(config Config) *Guard {
	g := &Guard{config: config, disk: openDisk(config.Writable), quiet: true, indexes: map[string]fs.FileInfo{}, held: map[string]*flock.Flock{}}
	g.config.WorkTrees = slices.Compact(slices.Sorted(slices.Values(config.WorkTrees)))
	for _, tree := range g.config.WorkTrees {
		g.watch(tree)
		g.indexes[tree] = statIndex(tree)
	}
	var userHooks []string
	for _, file := range userFiles(config.Env) {
		userHooks = append(userHooks, g.follow(file, 0)...)
	}
	for path, file := range g.read().files {
		if file.kind == configFile {
			userHooks = append(userHooks, g.follow(path, 0)...)
		}
		if file.mode.Type() == fs.ModeSymlink && file.kind == hookFile {
			g.hooks = append(g.hooks, pathpolicy.Resolve(path))
		}
	}
	for _, tree := range g.config.WorkTrees {
		for _, dir := range userHooks {
			// A folder that holds the work tree cannot be told from the work itself.
			if dir = g.locateSetting(tree, dir); !pathpolicy.Within(dir, tree) && !slices.Contains(g.hooks, dir) {
				g.hooks = append(g.hooks, dir)
			}
		}
	}
	return g
}

func (g *Guard) watch(tree string) {
	top := filepath.Join(tree, ".git")
	g.tops = append(g.tops, top)
	dirs := []string{top}
	if repo, err := git.Find(tree); err == nil && repo.WorkTree == tree {
		dirs = append(dirs, pathpolicy.Resolve(repo.CommonDir))
	}
	for _, dir := range dirs {
		if !slices.Contains(g.gitDirs, dir) {
			g.gitDirs = append(g.gitDirs, dir)
		}
	}
}

// follow notes the files that a configuration includes, and returns the hook
// folders that they all name.
func (g *Guard) follow(file string, depth int) (hooks []string) {
	const maxDepth = 10 // as in git
	for _, l := range parse(readText(file)) {
		switch l.key {
		case "core.hookspath":
			hooks = append(hooks, l.value)
		case "include.path", "includeif.*.path":
			if included := g.locateSetting(filepath.Dir(file), l.value); depth < maxDepth && !slices.Contains(g.configs, included) && !g.hidden(included) {
				g.configs = append(g.configs, included)
				hooks = append(hooks, g.follow(included, depth+1)...)
			}
		}
	}
	return hooks
}

// hidden keeps a checkout from having a secret file shown to commands as its "cleaned" configuration.
func (g *Guard) hidden(path string) bool {
	return slices.ContainsFunc(g.config.Hidden, func(dir string) bool { return pathpolicy.Within(dir, path) })
}

// locateSetting finds a path as git does one in its configuration.
func (g *Guard) locateSetting(base, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		base, path = g.config.Env.Home(), rest
	}
	return locate(base, path)
}

func locate(base, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return pathpolicy.Resolve(path)
}

// Belongs reports whether a repository's git folder acknowledges its work tree.
// A .git file in a stranger's archive could otherwise make any folder writable.
func Belongs(repo *git.Repo) bool {
	top := filepath.Join(repo.WorkTree, ".git")
	gitDir, commonDir := pathpolicy.Resolve(repo.GitDir), pathpolicy.Resolve(repo.CommonDir)
	leadsTo := func(target, path string) bool {
		return path != "" && locate(gitDir, strings.TrimSpace(path)) == target
	}
	if gitDir != commonDir {
		return filepath.Dir(gitDir) == filepath.Join(commonDir, "worktrees") && leadsTo(top, readText(filepath.Join(gitDir, "gitdir")))
	}
	return gitDir == top || leadsTo(repo.WorkTree, repo.Settings()["core.worktree"])
}

// Mounts lists the git folders that should not be renamed, and what should be
// read-only in them.
func (g *Guard) Mounts() (pinned, readOnly []string) {
	for _, dir := range g.gitDirs {
		// A nested repository, such as a dependency's checkout, must stay removable.
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !slices.Contains(g.config.Writable, dir) {
			continue
		}
		pinned = append(pinned, dir)
		_ = g.disk.mkdirAll(filepath.Join(dir, "hooks")) // what cannot be mounted is still compared
		readOnly = append(readOnly, filepath.Join(dir, "hooks"), filepath.Join(dir, "config"))
	}
	return pinned, slices.Concat(readOnly, g.configs)
}

// Watch is called as a command starts, and what it returns when the command has
// ended, alone if it was the sandbox's last process. That reports what it set aside.
func (g *Guard) Watch() (ended func(alone bool) []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.acceptUserChanges()
	g.quiet = false
	g.started++
	g.running++
	number := g.started
	return func(alone bool) []string {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.quiet {
			return nil
		}
		g.running--
		g.quiet = alone && g.running == 0 && number == g.started
		return g.compare()
	}
}

func (g *Guard) acceptUserChanges() {
	if g.quiet && (g.accepted == nil || !g.seen.unchanged()) {
		g.accept(g.read())
	}
}

func (g *Guard) accept(r reading) { g.accepted, g.seen = r.files, r.seen }

// Close is called when no command has a process left. It compares once more,
// puts credentials back, and reports what the user should know.
func (g *Guard) Close() (reports []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.accepted != nil {
		g.acceptUserChanges()
		g.watchSubmodules()
		reports = g.compare()
	}
	g.quiet = true
	reports = append(reports, g.restoreCredentials()...)
	g.disk.close()
	return reports
}

func statIndex(tree string) fs.FileInfo {
	repo, err := git.Find(tree)
	if err != nil || repo.WorkTree != tree {
		return nil
	}
	info, _ := os.Stat(filepath.Join(repo.GitDir, "index"))
	return info
}

// watchSubmodules adds the repositories that commands made and then staged. A
// mere "git status" in the work tree enters them, and obeys their configuration.
func (g *Guard) watchSubmodules() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for trees := slices.Clone(g.config.WorkTrees); len(trees) > 0; trees = trees[1:] {
		if now := statIndex(trees[0]); now == nil || sameStamp(now, g.indexes[trees[0]]) {
			continue
		}
		for _, name := range gitlinks(ctx, trees[0], g.config.Env) {
			if tree := filepath.Join(trees[0], name); !slices.Contains(g.tops, filepath.Join(tree, ".git")) {
				g.watch(tree)
				trees = append(trees, tree)
			}
		}
	}
}

func gitlinks(ctx context.Context, tree string, environ env.List) (names []string) {
	repo, err := git.Find(tree)
	if err != nil {
		return nil
	}
	repository, err := git.Open(repo, environ)
	if err != nil {
		return nil
	}
	defer repository.Close()
	entries, _ := repository.List(ctx, git.Command{Args: []string{"ls-files", "--stage", "-z"}})
	for _, entry := range entries {
		if _, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000 ") && filepath.IsLocal(name) {
			names = append(names, name)
		}
	}
	return names
}
