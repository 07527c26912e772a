package gitguard

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// watched says where the guard looks.
type watched struct {
	// tops are the work trees' .git entries, and gitDirs the folders that they stand for.
	tops, gitDirs []string
	// configs are the files that a configuration includes.
	configs []string
	// code are the protected paths, and the hooks that lie outside git's folders.
	code []string
	// indexes are the work trees' indexes as they were at the start.
	indexes map[string]stamp
}

func (g *Guard) findWatched() {
	g.indexes = map[string]stamp{}
	for _, tree := range g.config.WorkTrees {
		g.watch(tree)
		g.indexes[tree] = stampIndex(tree)
	}
	for _, path := range g.config.Protected {
		if filepath.Base(filepath.Dir(path)) != ".git" {
			g.watchCode(path)
			g.watchCode(pathpolicy.Resolve(path))
		}
	}
	var hookFolders []string
	for _, file := range userFiles(g.config.Env) {
		hookFolders = append(hookFolders, g.follow(file, 0)...)
	}
	g.latest = g.read()
	for path, file := range g.latest.files {
		if file.kind == configFile {
			hookFolders = append(hookFolders, g.follow(path, 0)...)
		}
		if file.isLink() && file.kind == codeFile && !slices.Contains(g.config.Protected, path) {
			g.watchCode(pathpolicy.Resolve(path))
		}
	}
	for _, tree := range g.config.WorkTrees {
		for _, dir := range hookFolders {
			g.watchCode(g.locateSetting(tree, dir))
		}
	}
}

func (g *Guard) watchCode(path string) {
	// A folder that holds a work tree cannot be told from the work itself.
	holdsWork := slices.ContainsFunc(g.config.WorkTrees, func(tree string) bool {
		return pathpolicy.Within(path, tree) && slices.Contains(g.config.Writable, tree) || path == tree
	})
	if !holdsWork && !slices.Contains(g.code, path) {
		g.code = append(g.code, path)
	}
}

func (g *Guard) watch(tree string) {
	top := filepath.Join(tree, ".git")
	g.tops = append(g.tops, top)
	dirs := []string{top}
	if repo, err := git.Find(tree); err == nil && repo.WorkTree == tree {
		common := pathpolicy.Resolve(repo.CommonDir)
		dirs = append(dirs, common)
		if slices.Contains(g.config.Writable, common) || slices.Contains(g.config.Writable, tree) {
			g.repositories = append(g.repositories, g.newRepository(repo, common))
		}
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
		base = g.config.Env.Home()
		path = rest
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
	gitDir := pathpolicy.Resolve(repo.GitDir)
	commonDir := pathpolicy.Resolve(repo.CommonDir)
	leadsTo := func(target, path string) bool {
		return path != "" && locate(gitDir, strings.TrimSpace(path)) == target
	}
	if gitDir != commonDir {
		return filepath.Dir(gitDir) == filepath.Join(commonDir, "worktrees") && leadsTo(top, readText(filepath.Join(gitDir, "gitdir")))
	}
	return gitDir == top || leadsTo(repo.WorkTree, repo.Settings()["core.worktree"])
}

// Pinned lists the git folders that commands should not be able to rename.
func (g *Guard) Pinned() (dirs []string) {
	for _, dir := range g.gitDirs {
		// A nested repository, such as a dependency's checkout, must stay removable.
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && slices.Contains(g.config.Writable, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// ReadOnly lists the parts of protected folders that are not judged, and so should be closed: other runs' worktrees.
func ReadOnly(protected []string) (dirs []string) {
	for _, path := range protected {
		if dir := filepath.Join(path, "worktrees"); holdsWorktrees(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func holdsWorktrees(dir string) bool {
	parent := filepath.Base(filepath.Dir(dir))
	return filepath.Base(dir) == "worktrees" && (parent == ".blitz" || parent == ".claude")
}

func stampIndex(tree string) stamp {
	repo, err := git.Find(tree)
	if err != nil || repo.WorkTree != tree {
		return stamp{}
	}
	return stampOf(filepath.Join(repo.GitDir, "index"))
}

// watchSubmodules adds the repositories that commands made and then staged. A
// mere "git status" in the work tree enters them, and obeys their configuration.
func (g *Guard) watchSubmodules() (added bool) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for trees := slices.Clone(g.config.WorkTrees); len(trees) > 0; trees = trees[1:] {
		if now := stampIndex(trees[0]); now == (stamp{}) || now == g.indexes[trees[0]] {
			continue
		}
		for _, name := range gitlinks(ctx, trees[0], g.config.Env) {
			if tree := filepath.Join(trees[0], name); !slices.Contains(g.tops, filepath.Join(tree, ".git")) {
				g.watch(tree)
				trees = append(trees, tree)
				added = true
			}
		}
	}
	return added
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
