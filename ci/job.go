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
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// publishTime is how long publishing may take, after the job's own time.
const publishTime = 5 * time.Minute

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

	inbox       review.Inbox
	description description
	answers     answers
	labels      atomic.Pointer[[]string]
	model       string

	// merged and carriedOnto are the commits that the change merges, and was made again on.
	merged      string
	carriedOnto string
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
	j.masker = secret.NewMasker(j.Runner.Env, j.Runner.Secrets)

	err := j.start(ctx)
	if reason, ok := errors.AsType[skip](err); ok {
		j.Skipped = string(reason)
		err = nil
	} else if err == nil {
		err = j.run(ctx)
	}

	j.status.stopShowing()

	// A cancelled job still says so, and keeps its work. The checks may run again, in what is left of its time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(time.Until(j.deadline), 0)+publishTime)
	defer cancel()
	if j.Result != nil {
		err = errors.Join(err, j.publish(ctx))
	}
	if j.cleanUp != nil {
		j.cleanUp()
	}
	if j.checkout != nil {
		err = errors.Join(err, j.checkout.Close())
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
	if err != nil {
		failed := streamio.NewResult(err)
		j.Err = &streamio.Failure{Status: failed.Status, Code: failed.ExitCode, Err: errors.New(j.explain(failed.Error))}
	}
	return &j.Outcome
}

// start is everything that comes before any spend.
func (j *job) start(ctx context.Context) (err error) {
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
	late := streamio.Fail(streamio.Timeout, "the job's %s ran out before the agent could start; raise the timeout", j.Runner.Timeout)
	timed, cancel := context.WithDeadlineCause(ctx, j.deadline, late)
	defer cancel()
	if err = j.authorize(timed); err == nil {
		err = j.gather(timed)
	}
	if err == nil {
		err = j.prepare(timed)
	}
	if err != nil && timed.Err() != nil {
		return context.Cause(timed)
	}
	return err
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
