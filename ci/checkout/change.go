package checkout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// A Change is what some work did to a commit.
type Change struct {
	// Parent is the commit, and Tree is its tree with the change made.
	Parent, Tree string
	Files        []File
	// Patch is the change in the form that git apply takes.
	Patch string
	Hunks []Hunks
	// Merged, if set, is a commit that the change merges into Parent, and resolution
	// is the part of it that is neither's.
	Merged     string
	resolution *Change
}

// Paths lists the changed files.
func (c *Change) Paths() (paths []string) {
	for _, file := range c.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

// A File is one changed path. A deleted one keeps its old mode and has no blob.
type File struct {
	Path, Mode, Blob string
}

// Snapshot stores the tracked files as they are, and returns the tree's id. The
// files that are untracked now stay out of any later [Change]. They are only
// listed: one may be a blocked file, whose content must not get into git's
// objects, where a command could read it. So a closed file that has been changed
// counts as untracked.
func (c *Checkout) Snapshot(ctx context.Context, closed func(path string) bool) (string, error) {
	paths, err := c.git.List(ctx, git.Command{Args: []string{"ls-files", "-z", "--others", "--exclude-standard"}})
	if err != nil {
		return "", err
	}
	edited, err := c.git.List(ctx, git.Command{Args: []string{"diff-files", "-z", "--name-only"}})
	if err != nil {
		return "", err
	}
	paths = append(paths, slices.DeleteFunc(edited, func(path string) bool { return !closed(path) })...)
	c.untracked = map[string]int64{}
	for _, path := range paths {
		c.untracked[path] = c.modified(path)
	}
	return c.git.WriteTree(ctx, c.wasUntracked)
}

func (c *Checkout) wasUntracked(path string) bool {
	_, was := c.untracked[path]
	return was
}

func (c *Checkout) modified(path string) int64 {
	if info, err := os.Lstat(filepath.Join(c.Dir, path)); err == nil {
		return info.ModTime().UnixNano()
	}
	return 0
}

// Left names the files that were untracked at the snapshot and have changed since.
func (c *Checkout) Left() (paths []string) {
	for path, then := range c.untracked {
		if now := c.modified(path); now != 0 && now != then {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Change makes on parent what has changed in the work tree since a
// [Checkout.Snapshot] or a commit. It returns nil if that is nothing.
func (c *Checkout) Change(ctx context.Context, parent, since string) (*Change, error) {
	now, err := c.git.WriteTree(ctx, c.wasUntracked)
	if err != nil || now == since {
		return nil, err
	}
	change := &Change{Parent: parent, Tree: now}
	earlier, err := c.changed(ctx, parent, since)
	// The agent may have staged files that were untracked.
	if err == nil && len(earlier)+len(c.untracked) > 0 {
		err = c.leaveOut(ctx, change, since, earlier)
	}
	if err != nil {
		return nil, err
	}
	return c.describe(ctx, change)
}

// describe completes a change that has its parent and its tree, or returns nil if they are alike.
func (c *Checkout) describe(ctx context.Context, change *Change) (_ *Change, err error) {
	parent := change.Parent
	if change.Files, err = c.changed(ctx, parent, change.Tree); err != nil || len(change.Files) == 0 {
		return nil, err
	}
	return change, c.addPatch(ctx, change, nil)
}

// addPatch sets a change's Patch and Hunks, of some paths or, given none, of all.
func (c *Checkout) addPatch(ctx context.Context, change *Change, paths []string) (err error) {
	compared := append([]string{"--find-renames", change.Parent, change.Tree, "--"}, paths...)
	if change.Patch, err = c.diff(ctx, append([]string{"--binary"}, compared...)...); err != nil {
		return err
	}
	text, err := c.diff(ctx, append([]string{"--text"}, compared...)...)
	change.Hunks = parseHunks(text)
	return err
}

// inIndex runs git on an index of Blitz's own.
func (c *Checkout) inIndex(ctx context.Context, stdin string, args ...string) (string, error) {
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(c.scratch, "index")}
	out, err := c.git.Run(ctx, git.Command{Args: args, Stdin: strings.NewReader(stdin), Env: index, Remote: c.remote})
	return strings.TrimSpace(string(out)), err
}

// leaveOut rebuilds the change's tree without the earlier changes.
func (c *Checkout) leaveOut(ctx context.Context, change *Change, since string, earlier []File) error {
	later, err := c.changed(ctx, since, change.Tree)
	if err != nil {
		return err
	}
	if _, err := c.inIndex(ctx, "", "read-tree", change.Parent); err != nil {
		return err
	}
	touched := map[string]bool{}
	for _, file := range earlier {
		touched[file.Path] = true
	}
	var entries strings.Builder
	for _, file := range later {
		if c.wasUntracked(file.Path) {
			continue
		}
		if touched[file.Path] {
			patch, err := c.diff(ctx, "--binary", since, change.Tree, "--", file.Path)
			if err != nil {
				return err
			}
			// If the later edit builds on the earlier one, the file goes whole.
			if _, err := c.inIndex(ctx, patch, "apply", "--cached"); err == nil {
				continue
			}
		}
		if file.Blob == "" {
			file.Mode = "0"
			file.Blob = strings.Repeat("0", len(change.Tree))
		}
		fmt.Fprintf(&entries, "%s %s\t%s\x00", file.Mode, file.Blob, file.Path)
	}
	if _, err := c.inIndex(ctx, entries.String(), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	change.Tree, err = c.inIndex(ctx, "", "write-tree", "--missing-ok")
	return err
}

func (c *Checkout) changed(ctx context.Context, from, to string) (files []File, err error) {
	fields, err := c.git.List(ctx, git.Command{Args: []string{"diff-tree", "-r", "-z", from, to}, Remote: c.remote})
	for ; len(fields) >= 2; fields = fields[2:] {
		// :old-mode new-mode old-blob new-blob status
		raw := strings.Fields(fields[0][1:])
		file := File{Path: fields[1], Mode: raw[1], Blob: raw[3]}
		if raw[4] == "D" {
			file.Mode = raw[0]
			file.Blob = ""
		}
		files = append(files, file)
	}
	return files, err
}

// Blobs returns the content of stored files, by their ids.
func (c *Checkout) Blobs(ctx context.Context, ids []string) (map[string]string, error) {
	out, err := c.git.Run(ctx, git.Command{Args: []string{"cat-file", "--batch=%(objectsize)"}, Stdin: strings.NewReader(strings.Join(ids, "\n")), Remote: c.remote})
	if err != nil {
		return nil, err
	}
	blobs := map[string]string{}
	rest := string(out)
	for _, id := range ids {
		header, content, _ := strings.Cut(rest, "\n")
		size, err := strconv.Atoi(header)
		if err != nil {
			return nil, fmt.Errorf("git cat-file: %s", header)
		}
		blobs[id] = content[:size]
		rest = content[size+1:]
	}
	return blobs, nil
}

// A Commit is a change about to be put on a branch.
type Commit struct {
	*Change
	Message string
	// Tip is where the branch is now, or "" for a new branch.
	Branch, Tip string
}

// Parents lists the branch's tip, so that the branch only moves forward, the commit
// that the change was made on, and the one that it merges.
func (c Commit) Parents() []string {
	parents := slices.Compact([]string{c.Tip, c.Parent, c.Merged})
	return slices.DeleteFunc(parents, func(id string) bool { return id == "" })
}

// Commit stores a commit under a person's name and address, and returns its id.
func (c *Checkout) Commit(ctx context.Context, commit Commit, name, email string) (string, error) {
	args := []string{"commit-tree", commit.Tree}
	for _, parent := range commit.Parents() {
		args = append(args, "-p", parent)
	}
	id, err := c.git.Run(ctx, git.Command{Args: args, Stdin: strings.NewReader(commit.Message), Config: []string{"user.name=" + name, "user.email=" + email}})
	return strings.TrimSpace(string(id)), err
}
