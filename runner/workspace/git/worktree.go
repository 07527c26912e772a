package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// Tracked returns those of the absolute paths that git tracks, each in its own
// repository or submodule. It starts one git for each repository that has any.
func Tracked(ctx context.Context, environ env.List, paths []string) (map[string]bool, error) {
	tracked := map[string]bool{}
	err := inEachRepo(environ, paths, func(g *Git, asked map[string]string) error {
		listed, err := g.List(ctx, Command{Args: []string{"ls-files", "-z"}})
		for name, path := range asked {
			if _, found := slices.BinarySearch(listed, name); found {
				tracked[path] = true
			}
		}
		return err
	})
	return tracked, err
}

// WriteTree stores the work tree as "git add -A" would stage it, and returns the
// tree's id. The user's index is left alone. Changes to the paths for which skip
// is true are left out; it may be nil. Line endings follow the attributes, but
// no filter runs, so a changed Git LFS file is stored whole.
func (g *Git) WriteTree(ctx context.Context, skip func(path string) bool) (string, error) {
	folder, err := os.MkdirTemp(g.private, "index-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	index := filepath.Join(folder, "index")
	if info, err := os.Stat(filepath.Join(g.repo.GitDir, "index")); err == nil {
		// Git distrusts entries that are as new as their index, so the copy keeps its time.
		if err := errors.Join(mirror(g.repo.GitDir, folder, "index"), os.Chtimes(index, info.ModTime(), info.ModTime())); err != nil {
			return "", err
		}
	}
	private := []string{"GIT_INDEX_FILE=" + index}
	// Tracked paths go first, so that a file is gone before a folder takes its name.
	for _, query := range [][]string{{"diff-files", "-z", "--name-only"}, {"ls-files", "-z", "--others", "--exclude-standard"}} {
		paths, err := g.List(ctx, Command{Args: query, Env: private})
		if err != nil {
			return "", err
		}
		// A name that ends in a slash is another repository, and no file of this one.
		paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "/") || (skip != nil && skip(path)) })
		if err := g.stage(ctx, paths, private); err != nil {
			return "", err
		}
	}
	tree, err := g.Run(ctx, Command{Args: []string{"write-tree", "--missing-ok"}, Env: private})
	return strings.TrimSpace(string(tree)), err
}

func (g *Git) stage(ctx context.Context, paths, vars []string) error {
	var update, remove strings.Builder
	for _, path := range paths {
		list := &update
		if g.belowLink(path) {
			list = &remove
		}
		list.WriteString(path + "\x00")
	}
	for _, step := range [][2]string{{"--force-remove", remove.String()}, {"--remove", update.String()}} {
		if step[1] == "" {
			continue
		}
		args := []string{"update-index", "--add", "--replace", step[0], "-z", "--stdin"}
		if _, err := g.Run(ctx, Command{Args: args, Stdin: strings.NewReader(step[1]), Env: vars}); err != nil {
			return err
		}
	}
	return nil
}

// belowLink reports whether a link took the place of one of the path's folders.
// Git refuses to look at such a path.
func (g *Git) belowLink(path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if _, err := os.Readlink(filepath.Join(g.repo.WorkTree, dir)); err == nil {
			return true
		}
	}
	return false
}
