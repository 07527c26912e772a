package ci

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/ci/stages"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/runs"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// A Process is what a forge's side makes a [Job] from.
type Process struct {
	Env          env.List
	Dir, Version string
	// Log is the standard output, where a pipeline's runner may read commands.
	Log      io.Writer
	Progress streamio.Sink
}

// A Job is one event to handle.
type Job struct {
	Forge Forge
	Event Event
	// Options.Runner must have Env. Its Dir is the pipeline's checkout of the
	// repository, or "" if there is none.
	Options
	// Artifacts is a folder for the files that outlast the job.
	Artifacts string
	// Progress receives the session's events.
	Progress streamio.Sink
}

// A skip ends a job that has nothing to do.
type skip string

func (s skip) Error() string { return string(s) }

func skipf(format string, args ...any) error { return skip(fmt.Sprintf(format, args...)) }

// job is a [Job] and what its stages have found.
type job struct {
	Job
	Outcome
	site     Site
	masker   *secret.Masker
	deadline time.Time

	task task
	// writer says that the actor has write access, and outsider that no option names them either.
	writer   bool
	outsider bool

	thread *Thread
	// linked is the issue that the thread, if it is a pull request of Blitz's, is for.
	linked   *Thread
	comments []Comment
	failures string
	status   *statusComment

	checkout *checkout.Checkout
	// commit is what the agent works on, and branch is where a change to it belongs.
	commit, branch string
	issue          issueWork
	// diff is the pull request's, and toRead the part of it that the agent is given.
	diff   review.Diff
	toRead review.Diff
	// base is set if the agent could merge the base branch.
	base     *checkout.Base
	snapshot string
	baseline *streamio.Verification
	// cleanUp, if set, removes what setup left in the temporary folder.
	cleanUp func()
	// unclosed is why the checkout could not be closed, which fails even a job that is skipped.
	unclosed error

	// needsNoReview says that the commit has no change that an earlier review has not read.
	needsNoReview bool

	inbox       review.Inbox
	description description
	answers     answers
	labels      atomic.Pointer[[]string]
	model       string

	// merged and carriedOnto are the commits that the change merges, and was made again on.
	merged      string
	carriedOnto string
	// carriedChecked says that verify passed there.
	carriedChecked bool
	// withoutFix is how the checks ended with the change's tests alone.
	withoutFix *streamio.Verification
	fixed      []openFinding
	// notes are the sentences that the final comment owes its readers.
	notes []string
}

// Run does a job. Once someone who may ask has asked, the thread hears how it
// ended, whatever went wrong.
func Run(ctx context.Context, given Job) *Outcome {
	j := &job{Job: given, site: given.Forge.Site(), deadline: time.Now().Add(given.Runner.Timeout)}
	j.Runner.Secrets = append(j.site.Secrets(), j.Runner.Secrets...)
	j.Runner.Origin = runner.Origin{Kind: "forge", Repository: runs.NameOf(j.site.URL)}
	j.masker = secret.NewMasker(j.Runner.Env, j.Runner.Secrets)

	err := j.admit(ctx)
	if err == nil {
		// A cancelled job still publishes. The checks may run again then, in what is left of its time.
		task := stages.Task{
			Config:   &j.Runner,
			Isolate:  j.inTime(j.isolate),
			SetUp:    j.inTime(j.prepare),
			Converse: j.converse,
			Publish:  j.publish,
			Deadline: j.deadline,
			Keep:     j.leave,
		}
		_, err = task.Run(ctx)
	}
	j.status.stopShowing()
	if reason, ok := errors.AsType[skip](err); ok {
		j.Skipped = string(reason)
		err = errors.Join(j.unclosed, j.recallReviews(ctx))
	}
	if j.Skipped == "" {
		j.Summary = j.masker.Mask(j.summary(err))
		err = errors.Join(err, j.status.finish(ctx, j.Summary, j.Result, err == nil))
	}
	j.Verdict = j.verdict()
	if closed := j.gate(); err == nil && closed != nil {
		j.Skipped = ""
		err = closed
	}
	j.Err = stages.Masked(err, j.masker)
	j.keepRecord(ctx)
	return &j.Outcome
}

// admit decides whether there is anything to do, and reads the thread.
func (j *job) admit(ctx context.Context) (err error) {
	if j.task, err = trigger(j.Event, j.Options); err != nil {
		return err
	}
	if j.Event.Keyless != "" {
		// Without a project, since the checkout's settings may be a stranger's.
		c := j.Runner
		c.Dir = cmp.Or(c.Dir, os.TempDir())
		c.Project = embed.FS{}
		c.JSONSchema = ""
		if err := runner.Check(c); err != nil {
			return skipf("%s (%s)", j.Event.Keyless, j.masker.Mask(err.Error()))
		}
	}
	if err := j.inTime(j.authorize)(ctx); err != nil {
		return err
	}
	return j.inTime(j.gather)(ctx)
}

// inTime holds a stage that comes before the turn to the job's deadline.
func (j *job) inTime(stage func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		late := streamio.Fail(streamio.Timeout, "the job's %s ran out before the agent could start; raise the timeout", j.Runner.Timeout)
		ctx, cancel := context.WithDeadlineCause(ctx, j.deadline, late)
		defer cancel()
		err := stage(ctx)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
}

// leave removes what the job made beside the checkout. The publisher has saved the patch.
func (j *job) leave(*streamio.Result) error {
	if j.cleanUp != nil {
		j.cleanUp()
	}
	if j.checkout != nil {
		j.unclosed = j.checkout.Close()
	}
	return j.unclosed
}

func (j *job) note(format string, args ...any) {
	j.notes = append(j.notes, fmt.Sprintf(format, args...))
}

// workPull is the pull request whose branch the job works on, or nil.
func (j *job) workPull() *Pull {
	if j.issue.pull != nil {
		return j.issue.pull.Pull
	}
	return j.pull()
}

// pull is the job's pull request, or nil.
func (j *job) pull() *Pull {
	if j.thread == nil {
		return nil
	}
	return j.thread.Pull
}
