package checkout

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// ErrConflict says that a change and a newer commit touch the same lines.
var ErrConflict = errors.New("the change conflicts with what was pushed meanwhile")

// Carry makes a change again on a newer commit of a branch, and brings the work
// tree, which holds the change, to the result. It returns nil if that commit has
// the change already.
func (c *Checkout) Carry(ctx context.Context, change *Change, branch, tip string) (_ *Change, err error) {
	if _, err := c.Fetch(ctx, branch, tip); err != nil {
		return nil, err
	}
	if _, err := c.inIndex(ctx, "", "read-tree", tip); err != nil {
		return nil, err
	}
	if _, err := c.inIndex(ctx, change.Patch, "apply", "--cached", "--3way", "--allow-empty", "--whitespace=nowarn"); err != nil {
		return nil, cmp.Or(context.Cause(ctx), ErrConflict)
	}
	carried := &Change{Parent: tip, Merged: change.Merged, resolution: change.resolution}
	if carried.Tree, err = c.inIndex(ctx, "", "write-tree", "--missing-ok"); err != nil {
		return nil, err
	}
	if err := c.moveWorkTree(ctx, change.Tree, carried.Tree, nil); err != nil {
		return nil, err
	}
	described, err := c.describe(ctx, carried)
	if described == nil && err == nil && carried.Merged != "" {
		return carried, nil
	}
	return described, err
}

// WithFilesOf calls use while some files of the work tree, which holds a tree, are
// as a commit has them.
func (c *Checkout) WithFilesOf(ctx context.Context, tree, commit string, paths []string, use func()) error {
	if err := c.moveWorkTree(ctx, tree, commit, paths); err != nil {
		return err
	}
	use()
	return c.moveWorkTree(context.WithoutCancel(ctx), commit, tree, paths)
}

// moveWorkTree changes only what differs between two trees, in some paths or, given
// none, in all. What setup and earlier steps left in other files stays.
func (c *Checkout) moveWorkTree(ctx context.Context, from, to string, paths []string) error {
	patch, err := c.diff(ctx, append([]string{"--binary", from, to, "--"}, paths...)...)
	if err != nil || patch == "" {
		return err
	}
	_, err = c.git.Run(ctx, git.Command{Args: []string{"apply", "--whitespace=nowarn"}, Stdin: strings.NewReader(patch), Remote: c.remote})
	return err
}

// Changed lists the paths in which two commits differ.
func (c *Checkout) Changed(ctx context.Context, from, to string) ([]string, error) {
	files, err := c.changed(ctx, from, to)
	return (&Change{Files: files}).Paths(), err
}

// Altered lists the files of one commit that another changes or deletes.
func (c *Checkout) Altered(ctx context.Context, from, to string) ([]string, error) {
	return c.git.List(ctx, git.Command{Args: []string{"diff-tree", "-r", "-z", "--name-only", "--diff-filter=a", from, to}, Remote: c.remote})
}
