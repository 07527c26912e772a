// Package checkout is the git side of a forge job: it puts the right commit in
// a folder, turns what changed there into a commit, and pushes that.
//
// Names of branches travel only as arguments, inside full ref names. A full
// clone stays full, and nothing is ever force-pushed.
package checkout

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
)

// maxDiff bounds the memory that one diff takes.
const maxDiff = 64 << 20

// A Checkout is a work tree and the remote that it belongs to.
type Checkout struct {
	// Dir is the top of the work tree.
	Dir string

	repo    *git.Repo
	git     *git.Git
	environ env.List
	remote  *git.Remote
	scratch string
	// fresh says that the repository began empty.
	fresh bool
	// configs holds the files that HideCredentials changed, as they were.
	configs map[string][]byte
	// untracked holds the times of change of the files that Snapshot left out.
	untracked map[string]int64
}

// Open uses the repository that holds dir. If dir is "" or in none, it starts
// with an empty one.
func Open(dir string, environ env.List, remote git.Remote) (c *Checkout, err error) {
	c = &Checkout{environ: environ, remote: &remote, configs: map[string][]byte{}}
	if c.scratch, err = os.MkdirTemp(sandbox.TempDir(environ), "blitz-job-"); err != nil {
		return nil, err
	}
	if repo, missing := git.Find(dir); dir == "" || missing != nil {
		err = c.UseEmpty()
	} else {
		err = c.use(repo)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(c.scratch))
	}
	return c, nil
}

// IsOwn reports whether the work tree is Blitz's own, and not the pipeline's.
func (c *Checkout) IsOwn() bool { return c.fresh }

// UseEmpty leaves the pipeline's work tree as it is, and goes on in an empty
// repository, which [Checkout.Close] removes.
func (c *Checkout) UseEmpty() error {
	if c.fresh {
		return nil
	}
	c.fresh = true
	// Beside the scratch files, not above them: the agent may write in its work tree.
	dir := filepath.Join(c.scratch, "checkout")
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	repo, err := git.Init(dir)
	if err != nil {
		return err
	}
	return c.use(repo)
}

func (c *Checkout) use(repo *git.Repo) error {
	opened, err := git.Open(repo, c.environ)
	if err != nil {
		return err
	}
	if c.git != nil {
		c.git.Close()
	}
	c.Dir = repo.WorkTree
	c.repo = repo
	c.git = opened
	return nil
}

// Close gives the checkout its credentials back, for the pipeline's later steps.
func (c *Checkout) Close() error {
	c.git.Close()
	var err error
	for path, content := range c.configs {
		err = errors.Join(err, os.WriteFile(path, content, 0o600))
	}
	return errors.Join(err, os.RemoveAll(c.scratch))
}

// Fetch gets a branch and any further refs or commits, and returns the branch's tip.
func (c *Checkout) Fetch(ctx context.Context, branch string, more ...string) (string, error) {
	args := []string{"fetch", "--quiet", "--no-tags"}
	if c.isShallow() {
		// A smaller depth than the clone has would take history away from it.
		depth, _ := c.git.Output(ctx, "rev-list", "--count", "HEAD")
		args = append(args, "--depth="+cmp.Or(depth, "1"))
	} else if c.fresh {
		args = append(args, "--depth=1")
	}
	args = append(args, "--", "origin", "refs/heads/"+branch)
	for _, name := range more {
		if name != "" {
			args = append(args, name)
		}
	}
	if _, err := c.exchange(ctx, args...); err != nil {
		return "", err
	}
	fetched, err := os.ReadFile(filepath.Join(c.repo.GitDir, "FETCH_HEAD"))
	tip, _, _ := strings.Cut(string(fetched), "\t")
	return tip, err
}

// Switch checks out a commit, and keeps what earlier steps changed in the work tree.
// If that is in the commit's way, it fails and changes nothing.
func (c *Checkout) Switch(ctx context.Context, commit string) error {
	if c.repo.Head == commit {
		return nil
	}
	_, err := c.run(ctx, "checkout", "--no-overwrite-ignore", "--detach", commit, "--")
	return err
}

// Files shows the files of a commit, until ctx ends.
func (c *Checkout) Files(ctx context.Context, commit string) (fs.FS, error) {
	return c.git.TreeFS(ctx, commit, c.remote)
}

// Message returns a commit's message.
func (c *Checkout) Message(ctx context.Context, commit string) (string, error) {
	object, err := c.run(ctx, "cat-file", "commit", commit)
	_, message, _ := strings.Cut(object, "\n\n")
	return message, err
}

// Tree returns the id of a commit's tree.
func (c *Checkout) Tree(ctx context.Context, commit string) (string, error) {
	return c.git.Output(ctx, "rev-parse", commit+"^{tree}")
}

// Diff returns the change between two commits as a forge shows it.
func (c *Checkout) Diff(ctx context.Context, from, to string) (string, error) {
	return c.diff(ctx, "--find-renames", from, to)
}

func (c *Checkout) diff(ctx context.Context, args ...string) (string, error) {
	var out DiffBuffer
	command := git.Command{Args: append([]string{"diff-tree", "--patch"}, args...), Stdout: &out, Remote: c.remote, Env: []string{"GIT_LITERAL_PATHSPECS=1"}}
	_, err := c.git.Run(ctx, command)
	return out.Result(err)
}

// Tip returns the commit that a branch of the remote is at, or "" if there is no such branch.
func (c *Checkout) Tip(ctx context.Context, branch string) (string, error) {
	tips, err := c.Tips(ctx, branch)
	return tips[branch], err
}

// Tips returns the commits of the remote's branches whose names match a pattern.
func (c *Checkout) Tips(ctx context.Context, pattern string) (map[string]string, error) {
	listed, err := c.exchange(ctx, "ls-remote", "--heads", "origin", "refs/heads/"+pattern)
	tips := map[string]string{}
	for line := range strings.SplitSeq(listed, "\n") {
		if id, branch, found := strings.Cut(line, "\trefs/heads/"); found {
			tips[branch] = id
		}
	}
	return tips, err
}

// Push moves a branch of the remote forward to a commit, or makes it.
func (c *Checkout) Push(ctx context.Context, commit, branch string) error {
	_, err := c.exchange(ctx, "push", "--quiet", "origin", commit+":refs/heads/"+branch)
	return err
}

// TryPush fails if the remote takes no pushes from us. It sends nothing.
func (c *Checkout) TryPush(ctx context.Context) error {
	_, err := c.exchange(ctx, "push", "--quiet", "--dry-run", "origin", "HEAD:refs/heads/blitz/"+rand.Text())
	return err
}

// exchange runs a fetch, a listing or a push, and twice more if it fails. Git does
// not say whether a fault will pass, and each of these is safe to repeat.
func (c *Checkout) exchange(ctx context.Context, args ...string) (string, error) {
	for pause := 250 * time.Millisecond; ; pause *= 4 {
		// Keeping a pack as it came spares a file for each object.
		out, err := c.git.Run(ctx, git.Command{Args: args, Remote: c.remote, Config: []string{"fetch.unpackLimit=1"}})
		if _, failed := errors.AsType[*git.Error](err); !failed || pause > time.Second {
			return string(out), err
		}
		select {
		case <-ctx.Done():
			return "", err
		case <-time.After(pause):
		}
	}
}

// run gives every command the remote, since a partial clone may lack any blob.
func (c *Checkout) run(ctx context.Context, args ...string) (string, error) {
	out, err := c.git.Run(ctx, git.Command{Args: args, Remote: c.remote})
	return string(out), err
}

// A DiffBuffer takes git's output, up to the size of the largest diff.
type DiffBuffer struct {
	// Pieces take half the memory that a growing buffer would.
	pieces []string
	size   int
}

// Result returns the diff, given the error that git ended with.
func (b *DiffBuffer) Result(err error) (string, error) {
	if b.size > maxDiff {
		return "", fmt.Errorf("the diff is over %d MiB; split the change", maxDiff>>20)
	}
	return strings.Join(b.pieces, ""), err
}

func (b *DiffBuffer) Write(p []byte) (int, error) {
	b.size += len(p)
	if b.size > maxDiff {
		return 0, bytes.ErrTooLarge
	}
	b.pieces = append(b.pieces, string(p))
	return len(p), nil
}
