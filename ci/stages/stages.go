// Package stages takes one prompt through the stages that forge jobs, workers,
// batches and reviews share: isolate, set up, run, publish and keep.
//
// Nothing is spent unless the first two stages succeed. Whatever happens after the
// start, the last stage runs, so no failure loses the work or leaves a worktree behind.
package stages

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/runs"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/worktree"
	"github.com/blitz-runner/blitz/streamio"
)

// publishTime is how long publishing may take, after the task's own time.
const publishTime = 5 * time.Minute

// A Task is a run and its stages. Only Config, and Prompt or Converse, are required.
type Task struct {
	// Config may be changed by Isolate and SetUp.
	Config *runner.Config
	// Isolate gives the run its own copy of the code.
	Isolate func(context.Context) error
	// SetUp prepares that copy. What it leaves of Config.Setup runs with the turn.
	SetUp func(context.Context) error
	// Prompt is called just before the turn.
	Prompt func() *streamio.User
	Sink   streamio.Sink
	// Converse, if set, takes the place of those two, for a turn of more than one message.
	Converse func(context.Context) *streamio.Result
	// Publish gets the result of any session that started, also of one that failed.
	Publish func(context.Context, *streamio.Result) error
	// Outer, if set, can cancel Publish. The task's own context cannot, since work
	// that ran out of time is still worth delivering.
	Outer context.Context
	// Deadline, if set, lets Publish also use the time that the turn left.
	Deadline time.Time
	// Keep saves what must outlast the copy, and removes the rest. It comes last,
	// since Publish reads the copy. It may add to the result, or fail it.
	Keep func(*streamio.Result) error
}

// InScratch isolates the task in a worktree, of which only a patch is kept. spare may be nil.
func (t *Task) InScratch(patch string, spare *worktree.Spare) {
	var leave func(*streamio.Result)
	t.Isolate = func(ctx context.Context) (err error) {
		*t.Config, leave, err = t.Config.InScratch(ctx, patch, spare)
		return err
	}
	t.Keep = func(result *streamio.Result) error {
		if leave != nil {
			leave(result)
		}
		return nil
	}
}

// Run goes through the stages. The result is never nil: it is the turn's, with the
// status of the whole task. The error joins those of the stages, and has that status too.
func (t *Task) Run(ctx context.Context) (*streamio.Result, error) {
	result, err := t.work(ctx)
	if t.Keep == nil {
		return result, err
	}
	unkept := t.Keep(result)
	if err == nil {
		err = failureOf(result)
	}
	err = errors.Join(err, unkept)
	return Ended(result, err), err
}

func (t *Task) work(ctx context.Context) (*streamio.Result, error) {
	for _, stage := range []func(context.Context) error{t.Isolate, t.SetUp} {
		if stage == nil {
			continue
		}
		if err := stage(ctx); err != nil {
			return streamio.NewResult(err), err
		}
	}
	var result *streamio.Result
	if t.Converse != nil {
		result = t.Converse(ctx)
	} else {
		result = runner.Exec(ctx, *t.Config, t.Prompt(), t.Sink)
	}
	err := failureOf(result)
	if t.Publish != nil && result.SessionID != "" {
		allowed := publishTime + max(time.Until(t.Deadline), 0)
		ctx, clock := limits.WithTimeout(cmp.Or(t.Outer, context.WithoutCancel(ctx)), allowed, "publishing took too long")
		defer clock.Stop()
		err = errors.Join(err, t.Publish(ctx, result))
	}
	return Ended(result, err), err
}

// failureOf is the error that a result tells of, or nil.
func failureOf(result *streamio.Result) error {
	if !result.IsError {
		return nil
	}
	return &streamio.Failure{Status: result.Status, Code: result.ExitCode, Err: errors.New(result.Error)}
}

// Ended returns a copy of a result, with the status and the text of err if there is one.
func Ended(result *streamio.Result, err error) *streamio.Result {
	ended := *result
	if err != nil {
		failure := streamio.NewResult(err)
		ended.Status = failure.Status
		ended.IsError = true
		ended.ExitCode = failure.ExitCode
		ended.Error = failure.Error
	}
	return &ended
}

// List tells `blitz runs` how a task ended, which the stages around its session may
// have decided. pullURL may be empty.
func List(config runner.Config, result *streamio.Result, pullURL string) {
	ending := runs.Ending{Origin: config.Origin, SessionID: result.SessionID, Status: result.Status, PullURL: pullURL}
	ending.Repository = cmp.Or(ending.Repository, config.Dir)
	if result.Error != "" && !config.Ephemeral {
		ending.Error = secret.NewMasker(config.Env, config.Secrets).Mask(result.Error)
	}
	runs.NewStore(env.List(config.Env).BlitzHome()).Conclude(ending)
}

// Masked returns an error with the status of err, and no secret in its text.
func Masked(err error, masker *secret.Masker) error {
	result := streamio.NewResult(err)
	result.Error = masker.Mask(result.Error)
	return failureOf(result)
}

// Changes are the rules that match every way to change the workspace.
func Changes() []string { return []string{"write(**)", "delete(**)", "shell(*)"} }
