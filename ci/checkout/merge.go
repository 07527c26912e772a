package checkout

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Base is a branch that the agent may merge into the commit that it works on.
type Base struct {
	tip string
	// ahead are its commits that the other lacks. They are listed before the agent
	// starts, since a command can change what git takes for history.
	ahead []string
}

// PrepareMerge fetches enough history for git to merge a branch, which is at tip,
// into head, and gives the branch its usual name, origin/BRANCH.
func (c *Checkout) PrepareMerge(ctx context.Context, branch, tip, head string) (*Base, error) {
	for _, further := range []string{"--deepen=50", "--deepen=1000", "--unshallow"} {
		if _, err := c.git.Output(ctx, "merge-base", tip, head); err == nil || !c.isShallow() {
			break
		}
		if _, err := c.exchange(ctx, "fetch", "--quiet", "--no-tags", further, "--", "origin", tip, head); err != nil {
			return nil, err
		}
	}
	if _, err := c.run(ctx, "update-ref", "refs/remotes/origin/"+branch, tip); err != nil {
		return nil, err
	}
	ahead, err := c.run(ctx, "rev-list", tip, "^"+head)
	return &Base{tip: tip, ahead: strings.Fields(ahead)}, err
}

func (c *Checkout) isShallow() bool {
	_, err := os.Stat(filepath.Join(c.repo.CommonDir, "shallow"))
	return err == nil
}

// merged returns the commit of base that the work tree has merged, with a commit or
// not yet, or "".
func (c *Checkout) merged(ctx context.Context, base *Base) string {
	for _, name := range []string{"MERGE_HEAD", "HEAD"} {
		if common, err := c.git.Output(ctx, "merge-base", base.tip, name); err == nil && slices.Contains(base.ahead, common) {
			return common
		}
	}
	return ""
}

// WithMerge returns a change, which may be nil, as a merge if the agent has merged
// base into parent. Otherwise it returns the change as it is.
func (c *Checkout) WithMerge(ctx context.Context, change *Change, parent string, base *Base) (_ *Change, err error) {
	merged := c.merged(ctx, base)
	if merged == "" {
		return change, nil
	}
	if change == nil {
		change = &Change{Parent: parent}
		if change.Tree, err = c.Tree(ctx, parent); err != nil {
			return nil, err
		}
	}
	change.Merged = merged
	change.resolution, err = c.resolution(ctx, change)
	return change, err
}

// resolution is the part of a merge that is the agent's own: each file that is
// neither the merged commit's nor, where only the parent had changed it, the parent's.
func (c *Checkout) resolution(ctx context.Context, merge *Change) (*Change, error) {
	common, err := c.git.Output(ctx, "merge-base", merge.Parent, merge.Merged)
	if err != nil {
		return nil, err
	}
	theirs, err := c.changed(ctx, common, merge.Merged)
	if err != nil {
		return nil, err
	}
	touched := map[string]bool{}
	for _, file := range slices.Concat(theirs, merge.Files) {
		touched[file.Path] = true
	}
	own := &Change{Parent: merge.Merged, Tree: merge.Tree}
	if own.Files, err = c.changed(ctx, merge.Merged, merge.Tree); err != nil {
		return nil, err
	}
	own.Files = slices.DeleteFunc(own.Files, func(file File) bool { return !touched[file.Path] })
	if len(own.Files) == 0 {
		return own, nil
	}
	return own, c.addPatch(ctx, own, own.Paths())
}

// Own is the part of a change that is new work: all of it, unless it is a merge.
func (c *Change) Own() *Change { return cmp.Or(c.resolution, c) }

// Unresolved returns a file in which a merge has left the marks of a conflict, or "".
func (c *Change) Unresolved() string {
	if c.resolution == nil {
		return ""
	}
	for _, hunks := range c.resolution.Hunks {
		if added := "\n" + hunks.Added; strings.Contains(added, "\n<<<<<<< ") && strings.Contains(added, "\n>>>>>>> ") {
			return hunks.Path
		}
	}
	return ""
}
