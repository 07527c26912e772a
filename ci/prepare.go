package ci

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

// isolate checks out the commit, and takes the settings and instructions from the base branch.
func (j *job) isolate(ctx context.Context) error {
	if _, signs := j.Forge.(Signer); j.Sign && !signs {
		return errNoSigner
	}
	if j.thread == nil && j.task.mode == working && j.Options.Branch == j.branch {
		return streamio.Fail(streamio.UsageError, "branch is %s, which the job starts from, and Blitz only proposes changes to it; name another", j.branch)
	}
	base, err := j.checkOut(ctx)
	if err != nil {
		return err
	}
	if j.task.mode == reviewing && j.Event.Kind == PullUpdated && len(j.diff) == 0 {
		j.needsNoReview = true
		return skipf("the %s changes nothing", j.site.PullNoun)
	}
	// The files are read during the turn, which has a clock of its own.
	j.Runner.Project, err = j.checkout.Files(context.WithoutCancel(ctx), base)
	return err
}

// prepare gives the agent its rights, announces the job, and runs setup and the baseline.
func (j *job) prepare(ctx context.Context) error {
	if err := j.configure(); err != nil {
		return err
	}
	closed, err := j.survey()
	if err != nil {
		return err
	}
	withheld := j.withhold(closed)
	if err := j.narrowReview(ctx); err != nil {
		return err
	}
	// This also shows, before any spend, that the token can post.
	if err := j.status.start(ctx, j.Runner.MaxCostUSD); err != nil {
		return err
	}
	if j.task.mode == reviewing && len(j.diff) == 0 && len(withheld) > 0 {
		return review.WithheldError(withheld)
	}
	if j.task.mode != working {
		return nil
	}
	if err := j.setUp(ctx); err != nil {
		return err
	}
	if j.baseline, err = j.runChecks(ctx); err != nil {
		return fmt.Errorf("verify could not run: %w", err)
	}
	j.snapshot, err = j.checkout.Snapshot(ctx, closed)
	return err
}

// survey learns what the session would keep private: the values in exposed
// files, which no change may hold, and the files that the agent may not read.
func (j *job) survey() (closed func(name string) bool, err error) {
	survey, err := workspace.Survey(j.Runner.Workspace())
	if err != nil {
		return nil, err
	}
	j.masker = survey.Masker
	top := pathpolicy.Resolve(j.Runner.Dir)
	return func(name string) bool { return survey.Closed(filepath.Join(top, name)) }, nil
}

// checkOut returns the base branch's commit, which instructions and settings come from.
func (j *job) checkOut(ctx context.Context) (base string, err error) {
	if j.checkout, err = checkout.Open(j.Runner.Dir, j.Runner.Env, j.site.Remote()); err != nil {
		return "", err
	}
	credentials, err := j.checkout.HideCredentials(ctx)
	if err != nil {
		return "", err
	}
	j.Runner.BlockedPaths = append(j.Runner.BlockedPaths, credentials.Files...)
	j.Runner.Secrets = append(j.Runner.Secrets, credentials.Secrets...)
	for _, value := range credentials.Secrets {
		j.masker.Add("git credential", value)
	}
	if j.foreign() {
		// The pipeline's later steps must not find a stranger's code in their checkout.
		if err := j.checkout.UseEmpty(); err != nil {
			return "", err
		}
	}
	return j.switchToCommit(ctx)
}

// switchToCommit leaves the pipeline's checkout alone if it holds changes that would be lost.
func (j *job) switchToCommit(ctx context.Context) (base string, err error) {
	j.Runner.Dir = j.checkout.Dir
	branch := j.branch
	if base, err = j.fetch(ctx); err != nil {
		return "", err
	}
	// A review pushes nothing, so it starts no loop, and fail-on needs one of every commit.
	if j.Event.Pushed && !j.foreign() && !j.task.followsUp && !j.gates() {
		message, err := j.checkout.Message(ctx, j.commit)
		if err != nil {
			return "", err
		}
		if strings.Contains(message, "\n"+trailer+j.branch+"\n") {
			return "", skip("Blitz made the commit itself")
		}
	}
	inTheWay := j.checkout.Switch(ctx, j.commit)
	if inTheWay == nil || j.checkout.IsOwn() || ctx.Err() != nil {
		return base, inTheWay
	}
	j.note("The job's checkout could not move to %.7s and keep what earlier steps changed, so Blitz worked in a fresh clone. "+
		"Put what the agent needs in `setup`. Git said: %s", j.commit, markup.Code(markup.Cut(j.masker.Mask(inTheWay.Error()), 300)))
	if err := j.checkout.UseEmpty(); err != nil {
		return "", err
	}
	j.branch = branch
	return j.switchToCommit(ctx)
}

func (j *job) fetch(ctx context.Context) (base string, err error) {
	if j.pull() == nil && j.thread != nil && j.task.mode == working {
		if j.issue, err = j.findIssueWork(ctx); err != nil {
			return "", err
		}
	}
	pull := j.workPull()
	if pull == nil {
		base, err = j.checkout.Fetch(ctx, j.branch, j.commit)
		j.commit = cmp.Or(j.commit, base)
		return base, err
	}
	j.commit = pull.Head
	j.branch = pull.Branch
	if base, err = j.checkout.Fetch(ctx, pull.BaseBranch, pull.Ref, pull.Head, pull.MergeBase); err != nil {
		return "", err
	}
	text, err := j.checkout.Diff(ctx, pull.MergeBase, pull.Head)
	if err != nil {
		return "", err
	}
	j.diff = review.ParseDiff(text)
	return base, j.prepareMerge(ctx, pull, base)
}

// withhold takes out of the diff the files that the agent may not read, and returns them.
func (j *job) withhold(isClosed func(name string) bool) (withheld []string) {
	j.inbox.Found = review.SecretFindings(j.diff, pathpolicy.Resolve(j.Runner.Dir), isClosed)
	j.diff = slices.DeleteFunc(j.diff, func(file review.File) bool {
		closed := isClosed(file.Path) || isClosed(file.OldPath)
		if closed {
			withheld = append(withheld, file.Path)
		}
		return closed
	})
	if len(withheld) > 0 {
		j.note("The agent may not read these changed files, and did not see them: %s.", markup.Code(markup.Cut(j.masker.Mask(strings.Join(withheld, ", ")), 300)))
	}
	return withheld
}

// setUp runs the setup command with the network. It has no keys, but a fork's
// install scripts could still use the network, so those never get it.
func (j *job) setUp(ctx context.Context) error {
	if len(j.Runner.Setup) == 0 {
		return nil
	}
	if j.foreign() {
		j.Runner.Setup = nil
		j.note("`setup` did not run, since the code is from a fork.")
		return nil
	}
	var err error
	if j.Runner, j.cleanUp, err = runner.SetUp(ctx, j.Runner); err != nil {
		return err
	}
	_, err = j.survey() // It may have made an exposed file.
	return err
}
