package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// Clone makes the folder dir, with the newest commit of a remote's branch or, given
// none, of its default one. The clone knows the remote's address, but not its header.
func Clone(ctx context.Context, dir string, environ env.List, remote git.Remote, branch string) (err error) {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	repo, err := git.Init(dir)
	if err != nil {
		return err
	}
	c := &Checkout{environ: environ, remote: &remote, fresh: true}
	if err := c.use(repo); err != nil {
		return err
	}
	defer c.git.Close()
	tips, main, err := c.Branches(ctx)
	if err != nil {
		return err
	}
	branch = cmp.Or(branch, main)
	switch {
	case branch == "":
		return errors.New("it is empty, or has no default branch")
	case tips[branch] == "":
		return fmt.Errorf("it has no branch %q", branch)
	}
	tip, err := c.Fetch(ctx, branch)
	if err != nil {
		return err
	}
	if _, err := c.run(ctx, "checkout", "-B", branch, tip, "--"); err != nil {
		return err
	}
	_, err = c.git.Output(ctx, "config", "--file", filepath.Join(repo.GitDir, "config"), "--", "remote.origin.url", remote.URL)
	return err
}
