package ci

import (
	"context"
	"errors"
	"fmt"

	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/streamio"
)

// carry makes the change again on the tip of a branch that has moved, and holds
// the result to the checks. Two changes that each pass may fail together.
func (j *job) carry(ctx context.Context, change *checkout.Change, tip string) (*checkout.Change, error) {
	carried, err := j.checkout.Carry(ctx, change, j.branch, tip)
	if errors.Is(err, checkout.ErrConflict) {
		return nil, fmt.Errorf("%s moved while Blitz worked, and %w; ask again, or apply the patch", j.branch, err)
	}
	if err != nil || carried == nil {
		return nil, err
	}
	j.carriedChecked = false
	if !j.Result.IsError {
		run, err := j.runChecks(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s moved while Blitz worked, and verify could not run again: %w", j.branch, err)
		}
		if run != nil && run.ExitCode != 0 {
			j.Result.Verified = []streamio.Verification{*run}
			return nil, streamio.Fail(streamio.VerifyFailed, "%s moved while Blitz worked, and the change fails verify on top of that; ask again, or apply the patch", j.branch)
		}
		j.carriedChecked = run != nil
	}
	j.carriedOnto = tip
	return carried, nil
}

// runChecks runs verify on the work tree, up to the first command that fails, and
// returns the last run. That is nil if there are no checks.
func (j *job) runChecks(ctx context.Context) (last *streamio.Verification, _ error) {
	for _, command := range j.Runner.Verify {
		run, err := runner.RunCommand(ctx, j.Runner, command)
		if err != nil {
			return nil, err
		}
		last = &run
		if run.ExitCode != 0 {
			break
		}
	}
	return last, nil
}

// prepareMerge lets the agent merge a pull request's base branch, if that has moved on.
func (j *job) prepareMerge(ctx context.Context, pull *Pull, base string) (err error) {
	if j.task.mode != working || j.foreign() || base == pull.MergeBase {
		return nil
	}
	if j.base, err = j.checkout.PrepareMerge(ctx, pull.BaseBranch, base, pull.Head); err != nil {
		return err
	}
	// Git merges for nobody who has no name, and a runner has none.
	environ := env.List(j.Runner.Env)
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		environ = environ.With(role+"_NAME", j.site.Committer).With(role+"_EMAIL", j.site.Email)
	}
	j.Runner.Env = environ
	return nil
}
