// Package batch runs many independent tasks in one process, under one cap.
//
// Every line is checked before anything is spent. Each task that is due then
// gets exactly one result, even if a cap or a signal keeps it from starting. A
// batch with an output file can be killed at any moment and run again: it skips
// what succeeded and has not changed, and counts all earlier spend against its cap.
//
// A task may name a repository, which is cloned for as long as the task runs, and
// may be published as a pull request. Work that only needs publishing is not done again.
package batch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"sync"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/stages"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/workspace/worktree"
	"github.com/blitz-runner/blitz/streamio"
)

// Config describes a batch.
type Config struct {
	// Tasks holds the lines, and Name is what errors call them.
	Tasks io.Reader
	Name  string
	Shard Shard
	Jobs  int
	// Run is each task's run, before the task's own fields. Its MaxCostUSD caps
	// all of them together, as does an organisation's policy.
	Run runner.Config
	// Output is the file that results are added to. Without one, Sink gets them.
	Output string
	Sink   streamio.Sink
	// Patches is the folder for the changes of tasks that have a worktree.
	Patches string
	// Connect opens the repository at an address. It fails with a usage error if the
	// address is on no known forge, or that forge has no token.
	Connect func(ctx context.Context, address string) (ci.Forge, error)
	// Policy says what tasks may publish.
	Policy ci.Policy
	// Watcher's methods are never called at the same time.
	Watcher Watcher
	// Owner, if set, gives every task its workspace, in place of a worktree.
	Owner Owner
}

// An Owner is a program that wrote the tasks, and knows more of them than their lines say.
type Owner interface {
	// Stage adds a task's own stages, such as a workspace and a judge of the work.
	Stage(id string, task *stages.Task)
	// Settled reports whether an earlier result stands, so that its task is not run again.
	Settled(*streamio.Result) bool
}

// A Watcher shows how a batch is going.
type Watcher interface {
	// Begin is called once the tasks have been checked.
	Begin(Progress)
	Notice(id string, notice *streamio.Notice)
	Result(*streamio.Result, Progress)
}

// Progress counts the tasks of a batch, or of its shard.
type Progress struct {
	// Skipped succeeded in an earlier run. The others are Due, and Isolated of
	// those get a worktree.
	Skipped, Due, Isolated int
	// NotStarted are those that a cap or a signal left no chance.
	Succeeded, Failed, NotStarted int
	// SpentUSD includes earlier runs. It is nil if a price is unknown.
	SpentUSD *float64
	// CapUSD is zero if the batch as a whole has no cap.
	CapUSD float64
	// ExitCode is that of the first task that failed.
	ExitCode int
}

// Ended is how many of the tasks that are due have a result.
func (p Progress) Ended() int { return p.Succeeded + p.Failed + p.NotStarted }

type batch struct {
	Config
	tasks      *taskFile
	succeeded  map[digest]string
	workspaces map[string]folder
	// hasClones says that some task has its clone among the patches.
	hasClones bool
	// localDirs has the workspaces of the other tasks.
	localDirs map[string]bool
	// schemas has the text of each schema's file, as it was first read.
	schemas sync.Map
	stop    context.CancelCauseFunc

	mu       sync.Mutex
	progress Progress
	// unsent is why results can no longer be written.
	unsent error
}

// Run runs the batch. An error means that nothing ran, or that results were lost;
// how the tasks went is in the Progress.
func Run(ctx context.Context, config Config) (Progress, error) {
	tasks, err := readTasks(ctx, config.Tasks, config.Name)
	if err != nil {
		return Progress{}, err
	}
	defer tasks.close()
	b := &batch{Config: config, tasks: tasks, workspaces: map[string]folder{}, localDirs: map[string]bool{}}
	caps, lowered, err := capOf(config.Run)
	if err != nil {
		return Progress{}, err
	}
	b.progress.CapUSD = caps.Cost.USD()
	b.Run.MaxCostUSD = 0
	b.Run.Budget = limits.NewFund(caps, 0, func(limits.Money) error { return nil })
	b.Run.Spelling.Prompt = taskOptions().Under(option.Task, "limits").Names(option.Task, "", " in the task's line")
	b.Policy.Spelling.Run = map[string]string{"base": "publish.base", "branch": "publish.branch"}
	b.Run.Pool = &transport.Pool{}
	b.Run.PreferFlex = true
	if config.Output != "" {
		out, err := openOutput(config.Output, caps, b.settled)
		if err != nil {
			return Progress{}, streamio.Fail(streamio.UsageError, "--output: %w", err)
		}
		defer out.close()
		b.Sink = streamio.NewWriter(out)
		b.succeeded = out.succeeded
		b.Run.Budget = out.budget
	}
	if err := b.check(ctx); err != nil {
		return Progress{}, err
	}
	if err := b.prepareClones(); err != nil {
		return Progress{}, err
	}
	b.progress.SpentUSD = b.Run.Budget.Totals().CostUSD()
	b.Watcher.Begin(b.progress)
	if lowered != nil {
		b.Watcher.Notice("--max-cost-usd", lowered)
	}
	err = b.dispatch(ctx)
	return b.progress, errors.Join(err, b.unsent)
}

// settled reports whether an earlier result spares its task another run.
func (b *batch) settled(result *streamio.Result) bool {
	if b.Owner != nil {
		return b.Owner.Settled(result)
	}
	return result.Status == streamio.Success
}

// dispatch holds only the running tasks in memory.
func (b *batch) dispatch(ctx context.Context) error {
	ctx, b.stop = context.WithCancelCause(ctx)
	defer b.stop(nil)
	queue := make(chan *entry)
	var jobs sync.WaitGroup
	defer jobs.Wait()
	defer close(queue)
	for range min(b.Jobs, b.progress.Due) {
		jobs.Go(func() {
			var spare worktree.Spare
			defer spare.Close()
			// One key for all jobs would be more than the provider's cache for a key can serve.
			cacheKey := rand.Text()
			for t := range queue {
				if cause := b.obstacle(ctx, t); cause != nil {
					result := streamio.NewResult(cause)
					result.Error = "not started: " + result.Error
					b.report(t, result, false)
				} else {
					result := b.run(ctx, t, &spare, cacheKey)
					stages.List(b.configFor(t), result, result.PullRequestURL)
					b.report(t, result, true)
				}
			}
		})
	}
	return b.tasks.each(context.WithoutCancel(ctx), func(t *entry) error {
		if b.Shard.holds(t.key) && !b.isDone(t) {
			queue <- t
		}
		return nil
	})
}

// obstacle is what keeps a task from starting, or nil. Publishing costs nothing, so no cap holds it up.
func (b *batch) obstacle(ctx context.Context, t *entry) error {
	shortage := b.Run.Budget.Shortage()
	if shortage != nil && b.recallWork(t) != nil {
		shortage = nil
	}
	return cmp.Or(context.Cause(ctx), shortage)
}

func (b *batch) report(t *entry, result *streamio.Result, started bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	result.ID = t.ID
	result.Turn = 0
	result.TaskHash = b.hashOf(t)
	if err := b.Sink.Send(result); err != nil && b.unsent == nil {
		b.unsent = streamio.Fail(streamio.Failed, "the results cannot be written: %w", err)
		b.stop(b.unsent)
	}
	p := &b.progress
	switch {
	case !started:
		p.NotStarted++
	case result.IsError:
		p.Failed++
	default:
		p.Succeeded++
	}
	p.SpentUSD, p.ExitCode = b.Run.Budget.Totals().CostUSD(), cmp.Or(p.ExitCode, result.ExitCode)
	b.Watcher.Result(result, *p)
}
