package action

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/go-github/v66/github"

	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/rest"
)

// GitHub takes about 80 writes a minute, so files cannot go one by one, and it
// gives up on a request after 10 s, so they cannot all go at once.
const (
	filesPerTree = 100
	textPerTree  = 2 << 20
)

const submoduleMode = "160000"

// Sign builds the commit through the API. GitHub signs one that an App makes
// without naming an author, and unlike its simpler APIs this one keeps modes and links.
func (f *Forge) Sign(ctx context.Context, from *checkout.Checkout, c checkout.Commit) (string, error) {
	ctx = rest.Repeatable(ctx) // An object that nothing refers to does no harm.
	tree, err := f.uploadTree(ctx, from, c.Change)
	if err != nil {
		return "", needs("contents: write", err)
	}
	commit := &github.Commit{Message: &c.Message, Tree: &github.Tree{SHA: &tree}}
	for _, parent := range c.Parents() {
		commit.Parents = append(commit.Parents, &github.Commit{SHA: &parent})
	}
	if commit, _, err = f.api.Git.CreateCommit(ctx, f.owner, f.repo, commit, nil); err != nil {
		return "", err
	}
	if !commit.GetVerification().GetVerified() {
		return "", fmt.Errorf("GitHub did not sign the commit (%s); signed-commits needs the workflow's token or an App's", commit.GetVerification().GetReason())
	}
	ref := &github.Reference{Ref: new("refs/heads/" + c.Branch), Object: &github.GitObject{SHA: commit.SHA}}
	if c.Tip == "" {
		_, _, err = f.api.Git.CreateRef(ctx, f.owner, f.repo, ref)
	} else {
		_, _, err = f.api.Git.UpdateRef(ctx, f.owner, f.repo, ref, false)
	}
	if err != nil {
		// An attempt whose answer was lost may have made the branch.
		if tip, _ := from.Tip(ctx, c.Branch); tip == commit.GetSHA() {
			return tip, nil
		}
	}
	return commit.GetSHA(), err
}

// uploadTree builds the change's tree on its parent's, and returns its id.
func (f *Forge) uploadTree(ctx context.Context, from *checkout.Checkout, change *checkout.Change) (string, error) {
	id, err := from.Tree(ctx, change.Parent)
	if err != nil {
		return "", err
	}
	// Deletions go first, so that a file can take a folder's name.
	files := slices.SortedStableFunc(slices.Values(change.Files), func(a, b checkout.File) int { return len(a.Blob) - len(b.Blob) })
	for part := range slices.Chunk(files, filesPerTree) {
		entries, err := f.treeEntries(ctx, from, part)
		if err != nil {
			return "", err
		}
		tree, _, err := f.api.Git.CreateTree(ctx, f.owner, f.repo, id, entries)
		if err != nil {
			return "", err
		}
		id = tree.GetSHA()
	}
	if id != change.Tree {
		return "", fmt.Errorf("GitHub built the tree %s, which is not the local %s", id, change.Tree)
	}
	return id, nil
}

// treeEntries puts text into its entry, and uploads any other content.
func (f *Forge) treeEntries(ctx context.Context, from *checkout.Checkout, files []checkout.File) (entries []*github.TreeEntry, err error) {
	var ids []string
	for _, file := range files {
		if file.Blob != "" && file.Mode != submoduleMode {
			ids = append(ids, file.Blob)
		}
	}
	blobs, err := from.Blobs(ctx, ids)
	if err != nil {
		return nil, err
	}
	room := textPerTree
	uploaded := map[string]bool{}
	for _, file := range files {
		entry := &github.TreeEntry{Path: &file.Path, Mode: &file.Mode, Type: new("blob"), SHA: &file.Blob}
		entries = append(entries, entry)
		if file.Mode == submoduleMode {
			entry.Type = new("commit")
		}
		switch content, isBlob := blobs[file.Blob]; {
		case file.Blob == "":
			entry.SHA = nil
		case !isBlob || uploaded[file.Blob]:
		case content != "" && len(content) <= room && utf8.ValidString(content) && !strings.Contains(content, "\x00"):
			entry.SHA = nil
			entry.Content = &content
			room -= len(content)
		default:
			blob := &github.Blob{Content: new(base64.StdEncoding.EncodeToString([]byte(content))), Encoding: new("base64")}
			if _, _, err := f.api.Git.CreateBlob(ctx, f.owner, f.repo, blob); err != nil {
				return nil, err
			}
			uploaded[file.Blob] = true
		}
	}
	return entries, nil
}
