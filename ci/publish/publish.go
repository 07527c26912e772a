// Package publish turns a finished session's changes into a pull request.
//
// The changes come from the session's checkpoints, not from the work tree, so
// nothing that a person or another step edited or committed goes with them,
// unless a turn was killed or both edited the same lines: that makes a draft that says so. They are
// made on the newest commit of the base branch, and pass the checks of
// [ci.Publisher]. The work tree, its index and its branches are left alone.
//
// A session records the names of its exposed files and passed variables, never their
// values. They are read again here, so a value that has changed since is not found.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/ci/stages"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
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
	// Evidence is Markdown that ends the description.
	Evidence string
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

// ErrStale marks the error of changes that do not apply to the base branch.
var ErrStale = errors.New("the changes do not apply")

// Session publishes a session's changes. Its error is masked.
func Session(ctx context.Context, r Request) (Outcome, error) {
	s, err := openSession(r)
	if err != nil {
		return Outcome{}, err
	}
	defer s.close()
	d := &delivery{Request: r, dir: s.dir, masker: s.Masker}
	work, err := s.work(ctx, r)
	if err == nil {
		err = d.run(ctx, work)
	}
	return d.outcome, d.masked(ctx, err)
}

// Deliver publishes work from any checkout of its repository, also one that was
// made later. It keeps no patch, since the caller has the work. Its error is masked.
func Deliver(ctx context.Context, r Request, dir string, work *Work) (Outcome, error) {
	survey, err := r.survey(dir)
	if err != nil {
		return Outcome{}, err
	}
	d := &delivery{Request: r, dir: dir, masker: survey.Masker}
	err = d.run(ctx, work)
	if d.outcome.Patch != "" {
		err = errors.Join(err, os.RemoveAll(filepath.Dir(d.outcome.Patch)))
		d.outcome.Patch = ""
	}
	if errors.Is(err, ErrStale) {
		return d.outcome, ErrStale
	}
	return d.outcome, d.masked(ctx, err)
}

// Check finds what would keep any change to a checkout from reaching the request's
// Branch, so that none is paid for. Its error is masked.
func Check(ctx context.Context, r Request, dir string) error {
	d := &delivery{Request: r, dir: dir, masker: secret.NewMasker(r.Env, nil)}
	err := d.connected(ctx, r.Branch, func(publisher ci.Publisher) error {
		return publisher.MayPropose(ctx, r.Branch, d.outcome.Base)
	})
	return d.masked(ctx, err)
}

func (r Request) survey(dir string) (*workspace.Workspace, error) {
	return workspace.Survey(runner.Config{Dir: dir, Env: r.Env, Expose: r.Expose}.Workspace())
}

type delivery struct {
	Request
	dir      string
	masker   *secret.Masker
	repo     *git.Repo
	checkout *checkout.Checkout
	outcome  Outcome
}

func (d *delivery) masked(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return stages.Masked(cmp.Or(context.Cause(ctx), err), d.masker)
}

// connected opens the forge and the checkout, and settles the base for a branch.
func (d *delivery) connected(ctx context.Context, branch string, use func(ci.Publisher) error) (err error) {
	if d.repo, err = git.Find(d.dir); err != nil {
		return fmt.Errorf("%s is %w", d.dir, err)
	}
	if d.Env, err = runner.NetworkEnv(d.Env, d.dir); err != nil {
		return err
	}
	forge, err := d.Connect(ctx, d.repo)
	if err != nil {
		return err
	}
	for _, value := range forge.Site().Secrets() {
		d.masker.Add("forge token", value)
	}
	if d.checkout, err = checkout.Open(d.dir, d.Env, forge.Site().Remote()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.checkout.Close()) }()
	if d.outcome.Base, err = d.base(ctx, branch); err != nil {
		return err
	}
	d.MaxPatchBytes = cmp.Or(d.MaxPatchBytes, DefaultMaxPatchBytes)
	return use(ci.Publisher{Forge: forge, Checkout: d.checkout, Masker: d.masker, Policy: d.Policy})
}

func (d *delivery) run(ctx context.Context, work *Work) error {
	for _, path := range work.Outside {
		d.leftOut(path, "it is outside the repository")
	}
	if len(work.Patch) == 0 {
		return nil
	}
	branch := cmp.Or(d.Branch, work.Branch)
	return d.connected(ctx, branch, func(publisher ci.Publisher) error { return d.propose(ctx, publisher, branch, work) })
}

func (d *delivery) propose(ctx context.Context, publisher ci.Publisher, branch string, work *Work) error {
	change, err := d.change(ctx, work)
	if err != nil || change == nil {
		return err
	}
	d.outcome.Draft = work.Unfinished
	if d.outcome.Draft != "" {
		branch = ci.DraftBranch(branch, change)
	}
	if publisher.Artifacts, err = os.MkdirTemp("", "blitz-publish-"); err != nil {
		return err
	}
	notes := d.outcome.Notes
	d.outcome.Published, err = publisher.Publish(ctx, ci.Delivery{
		Change: change, Branch: branch, Base: d.outcome.Base, Unfinished: d.outcome.Draft, ChecksChanged: work.ChecksChanged,
		// Only what the user wrote for the request itself may close an issue.
		Title:    cmp.Or(d.Title, markup.Unclosing(work.Title)),
		Body:     strings.Join(append([]string{cmp.Or(d.Body, markup.Unclosing(work.Answer))}, notes...), "\n\n"),
		Evidence: func(context.Context, *checkout.Change, ci.Published) string { return d.masker.Mask(d.Evidence) },
	})
	d.outcome.Notes = append(notes, d.outcome.Notes...)
	if d.outcome.Branch != "" {
		d.outcome.Patch = ""
		err = errors.Join(err, os.RemoveAll(publisher.Artifacts))
	}
	return err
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
func (d *delivery) change(ctx context.Context, work *Work) (*checkout.Change, error) {
	parent, err := d.checkout.Fetch(ctx, d.outcome.Base)
	if err != nil {
		return nil, err
	}
	stored, err := d.checkout.Files(ctx, parent)
	if err != nil {
		return nil, err
	}
	var paths []string
	left := map[string]bool{}
	var patch strings.Builder
	for _, file := range review.ParseDiff(string(work.Patch)) {
		_, absent := fs.Lstat(stored, file.Path) // Stat would read the file.
		switch because := work.Unstored[file.Path]; {
		case left[file.Path]:
		case absent != nil && because != "":
			left[file.Path] = true
			d.leftOut(file.Path, because)
		default:
			paths = append(paths, file.Path)
			patch.WriteString(file.Patch)
		}
	}
	if patch.Len() == 0 {
		return nil, nil
	}
	change, err := d.checkout.Apply(ctx, parent, patch.String(), paths)
	if failed, ok := errors.AsType[*git.Error](err); ok && failed.Subcommand == "apply" {
		return nil, fmt.Errorf("%w to %s, which lacks what they build on, has moved, or has them already; "+
			"push that work, give another %s, or run the task again: %w", ErrStale, d.outcome.Base, d.Spelling.Of("base"), err)
	}
	return change, err
}

func (d *delivery) leftOut(path, because string) {
	d.outcome.Notes = append(d.outcome.Notes, fmt.Sprintf("%s was left out, since %s.", markup.Code(d.masker.Mask(path)), because))
}
