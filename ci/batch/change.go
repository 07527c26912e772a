package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/ci/publish"
	"github.com/blitz-runner/blitz/ci/stages"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/worktree"
	"github.com/blitz-runner/blitz/streamio"
)

// forgeTime bounds a task's dealings with its forge, once before its turn and once after it.
const forgeTime = 15 * time.Minute

// A change is one run of a task that names a repository or is published.
type change struct {
	batch *batch
	entry *entry
	task  stages.Task

	// forge is nil if the repository is only read, and without a token. clone is nil in the user's own checkout.
	forge ci.Forge
	clone *clone
	repo  *git.Repo
}

// make goes from the repository to the pull request, and leaves out the turn if an earlier run's work will do.
func (c *change) make(ctx context.Context, spare *worktree.Spare) *streamio.Result {
	defer func() {
		if c.clone != nil {
			c.clone.release()
		}
	}()
	if err := c.withForge(ctx, c.open); err != nil {
		return streamio.NewResult(err)
	}
	if earlier := c.batch.recallWork(c.entry); earlier != nil {
		err := c.publish(ctx, earlier)
		// From the same commit, the agent would only make the same change again.
		if !errors.Is(err, publish.ErrStale) || earlier.Commit == c.repo.Head {
			return stages.Ended(withoutSpend(earlier.Result), err)
		}
	}
	if c.entry.Publish != nil {
		check := func(ctx context.Context) error { return publish.Check(ctx, c.request(), c.repo.WorkTree) }
		if err := c.withForge(ctx, check); err != nil {
			return streamio.NewResult(fmt.Errorf("nothing was spent, since it could not be published: %w", err))
		}
	}
	done := c.work(ctx, spare)
	if done.Result.IsError || done.Work == nil {
		return done.Result
	}
	if err := c.batch.storeWork(c.entry, done); err != nil {
		c.notice("a later run would do the task again, since its work cannot be stored: " + err.Error())
	}
	if c.entry.Publish == nil {
		return done.Result
	}
	err := c.publish(ctx, done)
	return stages.Ended(done.Result, err)
}

// withForge holds a step to forgeTime.
func (c *change) withForge(ctx context.Context, step func(context.Context) error) error {
	ctx, clock := limits.WithTimeout(ctx, forgeTime, "the forge took too long; run the batch again")
	defer clock.Stop()
	if err := step(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// open connects to the forge, and finds or makes the checkout.
func (c *change) open(ctx context.Context) (err error) {
	run := c.task.Config
	source := c.batch.cloneSource(c.entry)
	var noToken error
	if c.entry.Publish != nil || isAddress(source) {
		forge, err := c.batch.Connect(ctx, c.batch.addressOf(c.entry))
		switch {
		case err == nil:
			c.forge = forge
			run.Secrets = append(forge.Site().Secrets(), run.Secrets...)
		case c.entry.Publish == nil && isUsageError(err): // It may be public.
			noToken = err
		default:
			return stages.Masked(err, secret.NewMasker(run.Env, run.Secrets))
		}
	}
	if source != "" {
		if err := c.cloneFrom(ctx, source); err != nil {
			if noToken != nil && !strings.HasPrefix(source, "file:") {
				err = fmt.Errorf("%w (no token was sent: %s)", err, noToken.Error())
			}
			return stages.Masked(fmt.Errorf("%s cannot be cloned: %w", source, err), secret.NewMasker(run.Env, run.Secrets))
		}
		top := pathpolicy.Resolve(c.clone.repository())
		run.Dir = pathpolicy.Resolve(filepath.Join(top, c.entry.Run.Dir))
		if stat, err := os.Stat(run.Dir); err != nil || !stat.IsDir() || !pathpolicy.Within(top, run.Dir) {
			return streamio.Fail(streamio.UsageError, "dir: %s is not a folder of the repository", c.entry.Run.Dir)
		}
	}
	c.repo, err = git.Find(run.Dir)
	return err
}

func (c *change) cloneFrom(ctx context.Context, source string) (err error) {
	if c.clone, err = claimClone(ctx, c.batch.patchOf(c.entry), *c.task.Config); err != nil {
		return err
	}
	remote := git.Remote{URL: source}
	if c.forge != nil {
		remote = c.forge.Site().Remote()
	}
	environ, err := runner.NetworkEnv(c.batch.Run.Env, c.batch.Run.Dir)
	if err != nil {
		return err
	}
	return checkout.Clone(ctx, c.clone.repository(), environ, remote, c.entry.base())
}

// work runs the task in a worktree. It only takes the work to publish, since a
// kill while the forge is slow should find the patch in its place.
func (c *change) work(ctx context.Context, spare *worktree.Spare) *finishedWork {
	done := &finishedWork{Hash: c.batch.hashOfWork(c.entry), Commit: c.repo.Head}
	run := c.task.Config
	if c.clone != nil {
		spare = nil // No other task has this clone.
		c.task.SetUp = func(context.Context) error { return os.WriteFile(c.clone.working(), []byte(run.Dir), 0o600) }
	}
	c.task.InScratch(c.batch.patchOf(c.entry), spare)
	c.task.Outer = ctx
	c.task.Publish = func(ctx context.Context, result *streamio.Result) error {
		if result.IsError || run.Ephemeral {
			return nil
		}
		work, err := publish.Take(ctx, publish.Request{SessionID: result.SessionID, Env: c.batch.Run.Env})
		if err == nil {
			done.Work = work
		} else if c.entry.Publish != nil {
			return fmt.Errorf("publish: %w", err)
		}
		return nil
	}
	done.Result, _ = c.task.Run(ctx) // The result tells of the error.
	if kept := done.Result.Kept; c.clone != nil && kept != "" && pathpolicy.Within(c.repo.WorkTree, kept) {
		c.clone.keep()
	}
	return done
}

func (c *change) request() publish.Request {
	asked := c.entry.Publish
	return publish.Request{
		Env:     c.batch.Run.Env,
		Connect: func(context.Context, *git.Repo) (ci.Forge, error) { return c.forge, nil },
		Branch:  c.batch.branchOf(c.entry),
		Base:    cmp.Or(asked.Base, c.repo.Branch),
		Title:   asked.Title,
		Body:    asked.Body,
		Policy:  c.batch.Policy,
	}
}

// publish opens or updates the pull request, and names it in the work's result.
func (c *change) publish(ctx context.Context, done *finishedWork) error {
	if err := c.batch.rememberBranch(c.entry); err != nil {
		c.notice("another prompt would get another pull request, since the branch cannot be recorded: " + err.Error())
	}
	request := c.request()
	request.Evidence = evidence(done)
	var outcome publish.Outcome
	err := c.withForge(ctx, func(ctx context.Context) (err error) {
		outcome, err = publish.Deliver(ctx, request, c.repo.WorkTree, done.Work)
		return err
	})
	done.Result.PullRequestURL = outcome.PullURL
	switch {
	case errors.Is(err, publish.ErrStale):
		return fmt.Errorf("publish: %w to %s, which has moved or lacks what they build on; update a checkout of your own, and run the batch again", err, outcome.Base)
	case err != nil:
		return fmt.Errorf("publish: %w", err)
	case outcome.Branch != "" && outcome.PullURL == "":
		return fmt.Errorf("publish: %s is pushed, but has no %s. %s", outcome.Branch, c.forge.Site().PullNoun, strings.Join(outcome.Notes, " "))
	}
	for _, note := range outcome.Notes {
		c.notice(note)
	}
	return nil
}

func (c *change) notice(text string) {
	c.batch.notice(c.entry, &streamio.Notice{Code: "publish", Text: text})
}

// evidence tells a reviewer what checked the change, and what it cost.
func evidence(done *finishedWork) string {
	var checks []string
	for _, check := range done.Result.Verified {
		checks = append(checks, markup.Code(markup.Cut(check.Command, 200)))
	}
	text := "No `verify` command checked this change."
	if len(checks) > 0 {
		text = fmt.Sprintf("With this change on %.7s, these checks passed: %s.", done.Commit, strings.Join(checks, ", "))
	}
	if cost := done.Result.TotalCostUSD; cost != nil {
		text += fmt.Sprintf(" Cost $%.4f.", *cost)
	}
	return text
}

// withoutSpend is an earlier run's result for a run that called no model, so that the results' costs add up.
func withoutSpend(earlier *streamio.Result) *streamio.Result {
	result := *earlier
	result.CostUSD = new(0.0)
	result.TotalCostUSD = new(0.0)
	result.Usage = streamio.TurnUsage{}
	result.DurationMS = 0
	result.Rungs = nil
	return &result
}
