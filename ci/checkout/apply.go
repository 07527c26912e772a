package checkout

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// Branches returns the commit of each of the remote's branches, and the name of its default one.
func (c *Checkout) Branches(ctx context.Context) (tips map[string]string, main string, err error) {
	listed, err := c.exchange(ctx, "ls-remote", "--symref", "origin", "HEAD", "refs/heads/*")
	tips = map[string]string{}
	for line := range strings.SplitSeq(listed, "\n") {
		value, name, _ := strings.Cut(line, "\t")
		if target, ok := strings.CutPrefix(value, "ref: refs/heads/"); ok && name == "HEAD" {
			main = target
		} else if branch, ok := strings.CutPrefix(name, "refs/heads/"); ok {
			tips[branch] = value
		}
	}
	return tips, main, err
}

// Apply makes a patch, which changes the given paths, on parent. It returns nil
// if that changes nothing. The work tree and the index are left as they are.
//
// A patch holds the bytes of a work tree, whose line endings may not be the
// stored ones. So its files are checked out in a scratch folder and patched there.
func (c *Checkout) Apply(ctx context.Context, parent, patch string, paths []string) (*Change, error) {
	dir, err := os.MkdirTemp(c.scratch, "apply-")
	if err != nil {
		return nil, err
	}
	aside := *c.repo
	aside.WorkTree = dir
	g, err := git.Open(&aside, c.environ)
	if err != nil {
		return nil, err
	}
	defer g.Close()
	// After a failure, the steps that follow do nothing.
	step := func(stdin string, args ...string) string {
		if err != nil {
			return ""
		}
		var out []byte
		out, err = g.Run(ctx, git.Command{Args: args, Stdin: strings.NewReader(stdin), Env: []string{"GIT_INDEX_FILE=" + dir + ".index"}, Remote: c.remote})
		return string(out)
	}
	step("", "read-tree", parent)
	stored := strings.Split(step("", "ls-files", "-z"), "\x00")
	slices.Sort(stored)
	var before, after strings.Builder
	for _, path := range paths {
		if _, found := slices.BinarySearch(stored, path); found {
			before.WriteString(path + "\x00")
		}
	}
	step(before.String(), "checkout-index", "-z", "--stdin")
	step(patch, "apply", "--whitespace=nowarn")
	var gone strings.Builder
	for _, path := range paths {
		if isFileIn(dir, path) {
			after.WriteString(path + "\x00")
		} else {
			gone.WriteString(path + "\x00")
		}
	}
	step(gone.String(), "update-index", "--force-remove", "-z", "--stdin")
	step(after.String(), "update-index", "--add", "-z", "--stdin")
	change := &Change{Parent: parent, Tree: strings.TrimSpace(step("", "write-tree", "--missing-ok"))}
	if err != nil {
		return nil, err
	}
	return c.describe(ctx, change)
}

// isFileIn reports whether path is a file or a link, and is reached through no link.
func isFileIn(dir, path string) bool {
	for name := filepath.FromSlash(path); name != "."; name = filepath.Dir(name) {
		info, err := os.Lstat(filepath.Join(dir, name))
		if err != nil || info.IsDir() == (name == filepath.FromSlash(path)) {
			return false
		}
	}
	return true
}

// Ignored returns those of the paths that are untracked and that git ignores.
func (c *Checkout) Ignored(ctx context.Context, paths []string) map[string]bool {
	// Git exits with 1 when there are none, and stops at a path below a link, which it cannot ignore.
	present := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !isFileIn(c.Dir, path) })
	var list strings.Builder
	for _, path := range present {
		list.WriteString("./" + path + "\x00")
	}
	out, _ := c.git.Run(ctx, git.Command{Args: []string{"check-ignore", "-z", "--stdin"}, Stdin: strings.NewReader(list.String())})
	ignored := map[string]bool{}
	for path := range strings.SplitSeq(string(out), "\x00") {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	return ignored
}
