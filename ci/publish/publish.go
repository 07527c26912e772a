// Package publish turns a finished session's changes into a pull request.
//
// The changes come from the session's checkpoints, not from the work tree, so
// nothing that a person or another step edited or committed goes with them,
// unless a turn was killed or both edited the same lines: that makes a draft that says so. They are
// made on the newest commit of the base branch, and pass the checks of
// [ci.Publisher]. The work tree, its index and its branches are left alone.
package publish

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/ci/stages"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/streamio"
)

// DefaultMaxPatchBytes is the size of the largest patch that is published.
const DefaultMaxPatchBytes = 1 << 20

// A Request names a stored session and says where its changes go.
type Request struct {
	SessionID string
	Env       env.List
	// Connect opens the forge of the session's repository.
	Connect func(context.Context, *git.Repo) (ci.Forge, error)
	// All the rest may be empty. Expose names files whose values are secrets.
	Branch, Base string
	Title, Body  string
	Expose       []string
	ci.Policy
}

// An Outcome says how far the changes got. Without Files, there were none.
// Patch is kept, in a temporary folder, only if they reached no branch.
type Outcome struct {
	ci.Published
	Base string
	// Draft, if set, completes "This is a draft because".
	Draft string
}

// Session publishes a session's changes. Its error is masked.
func Session(ctx context.Context, r Request) (Outcome, error) {
	s, err := openSession(r)
	if err != nil {
		return Outcome{}, err
	}
	defer s.close()
	d := &delivery{Request: r, session: s}
	if err = d.run(ctx); err != nil {
		err = stages.Masked(cmp.Or(context.Cause(ctx), err), s.Masker)
	}
	return d.outcome, err
}

type delivery struct {
	Request
	*session
	repo     *git.Repo
	checkout *checkout.Checkout
	outcome  Outcome
}

func (d *delivery) run(ctx context.Context) (err error) {
	if d.repo, err = git.Find(d.dir); err != nil {
		return streamio.Fail(streamio.UsageError, "the session worked in %s, which is %w", d.dir, err)
	}
	patch, outside, err := d.patch(ctx)
	for _, path := range outside {
		d.leftOut(path, "it is outside the repository")
	}
	if err != nil || patch == "" {
		return err
	}
	if err := d.learnSecrets(d.Request); err != nil {
		return err
	}
	if d.Env, err = runner.NetworkEnv(d.Env, d.dir); err != nil {
		return err
	}
	forge, err := d.Connect(ctx, d.repo)
	if err != nil {
		return err
	}
	for _, value := range forge.Site().Secrets() {
		d.Masker.Add("forge token", value)
	}
	if d.checkout, err = checkout.Open(d.dir, d.Env, forge.Site().Remote()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.checkout.Close()) }()
	branch := cmp.Or(d.Branch, d.defaultBranch())
	if d.outcome.Base, err = d.base(ctx, branch); err != nil {
		return err
	}
	change, err := d.change(ctx, review.ParseDiff(patch))
	if err != nil || change == nil {
		return err
	}
	if d.outcome.Draft = d.unfinished(); d.outcome.Draft != "" {
		branch = ci.DraftBranch(branch, change)
	}
	artifacts, err := os.MkdirTemp("", "blitz-publish-")
	if err != nil {
		return err
	}
	d.MaxPatchBytes = cmp.Or(d.MaxPatchBytes, DefaultMaxPatchBytes)
	notes := d.outcome.Notes
	d.outcome.Published, err = ci.Publisher{Forge: forge, Checkout: d.checkout, Masker: d.Masker, Policy: d.Policy, Artifacts: artifacts}.Publish(ctx, ci.Delivery{
		Change: change, Branch: branch, Base: d.outcome.Base, Unfinished: d.outcome.Draft, ChecksChanged: d.checksChanged(),
		// Only what the user wrote for the request itself may close an issue.
		Title: cmp.Or(d.Title, markup.Unclosing(d.Masker.Mask(d.state.Info().Title))),
		Body:  strings.Join(append([]string{cmp.Or(d.Body, markup.Unclosing(d.Masker.Mask(d.answer())))}, notes...), "\n\n"),
	})
	d.outcome.Notes = append(notes, d.outcome.Notes...)
	if d.outcome.Branch != "" {
		d.outcome.Patch = ""
		err = errors.Join(err, os.RemoveAll(artifacts))
	}
	return err
}

// defaultBranch is the same for runs of one task, and differs between tasks.
func (d *delivery) defaultBranch() string {
	if name := d.state.Identity.Name; name != "" {
		return ci.BranchFor(name)
	}
	prompt := d.Masker.Mask(d.firstPrompt())
	words := strings.Fields(strings.ToValidUTF8(prompt[:min(len(prompt), 40)], ""))
	return fmt.Sprintf("%s-%.3x", ci.BranchFor(strings.Join(words, " ")), sha256.Sum256([]byte(prompt)))
}

// base is the branch that was asked for, or else the one that is checked out, or else the default one.
func (d *delivery) base(ctx context.Context, branch string) (string, error) {
	tips, main, err := d.checkout.Branches(ctx)
	if err != nil {
		return "", err
	}
	base := d.Base
	// These pipelines check out a branch's commit, not the branch.
	current := cmp.Or(d.repo.Branch, d.Env.Get("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"), d.Env.Get("CI_COMMIT_BRANCH"),
		d.Env.Get("GITHUB_HEAD_REF"), d.Env.Get("CHANGE_BRANCH"), d.Env.Get("BRANCH_NAME"))
	if base == "" && tips[current] != "" && current != branch {
		base = current
	}
	switch base = cmp.Or(base, main); {
	case tips[base] == "":
		return "", streamio.Fail(streamio.UsageError, "the repository has no branch %q to propose the change for; give one with %s", base, d.Spelling.Of("base"))
	case branch == base || branch == main:
		return "", streamio.Fail(streamio.UsageError, "%s is the base or the default branch, and Blitz only proposes changes; give another %s", branch, d.Spelling.Of("branch"))
	}
	return base, nil
}

// change makes the patch on the base, without the files that git would not commit.
func (d *delivery) change(ctx context.Context, diff review.Diff) (*checkout.Change, error) {
	parent, err := d.checkout.Fetch(ctx, d.outcome.Base)
	if err != nil {
		return nil, err
	}
	stored, err := d.checkout.Files(ctx, parent)
	if err != nil {
		return nil, err
	}
	var paths, absolute []string
	for _, file := range diff {
		paths = append(paths, file.Path)
		absolute = append(absolute, filepath.Join(d.checkout.Dir, file.Path))
	}
	tracked, err := git.Tracked(ctx, d.Env, absolute)
	if err != nil {
		return nil, err
	}
	ignored := d.checkout.Ignored(ctx, paths)
	left := map[string]bool{}
	var patch strings.Builder
	for i, file := range diff {
		_, absent := fs.Lstat(stored, file.Path) // Stat would read the file.
		switch _, header, _ := strings.Cut(file.Patch, "\n"); {
		case left[file.Path]:
		case absent != nil && ignored[file.Path]:
			left[file.Path] = true
			d.leftOut(file.Path, "git ignores it")
		case absent != nil && !tracked[absolute[i]] && !strings.HasPrefix(header, "new file "):
			left[file.Path] = true
			d.leftOut(file.Path, "it was untracked before the session")
		default:
			patch.WriteString(file.Patch)
		}
	}
	if patch.Len() == 0 {
		return nil, nil
	}
	change, err := d.checkout.Apply(ctx, parent, patch.String(), slices.DeleteFunc(paths, func(path string) bool { return left[path] }))
	if failed, ok := errors.AsType[*git.Error](err); ok && failed.Subcommand == "apply" {
		return nil, fmt.Errorf("the changes do not apply to %s, which lacks what they build on, has moved, or has them already; "+
			"push that work, give another %s, or run the task again: %w", d.outcome.Base, d.Spelling.Of("base"), err)
	}
	return change, err
}

func (d *delivery) leftOut(path, because string) {
	d.outcome.Notes = append(d.outcome.Notes, fmt.Sprintf("%s was left out, since %s.", markup.Code(d.Masker.Mask(path)), because))
}
