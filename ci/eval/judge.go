package eval

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/verify"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/streamio"
)

// timeoutCode is the exit code of tests that ran out of time, as timeout(1) gives it.
const timeoutCode = 124

// work is a change to a task's parent. The zero value changes nothing.
type work struct {
	files   fs.FS
	changed []string
}

// A verdict is how the commit's tests ran, up to the first command that failed.
type verdict struct {
	runs     []streamio.Verification
	timedOut bool
}

func (v verdict) last() streamio.Verification { return v.runs[len(v.runs)-1] }
func (v verdict) passed() bool                { return v.last().ExitCode == 0 }

// judge runs the commit's tests on some work, in a copy of its own. Setup comes
// first, so that no code of the agent's runs with the network.
func (l *lab) judge(ctx context.Context, t *task, w work) (verdict, error) {
	copied, err := l.open(ctx, l.run, t.parent)
	if err != nil {
		return verdict{}, err
	}
	defer copied.remove()
	before, after, err := l.around(ctx, t)
	if err != nil {
		return verdict{}, err
	}
	root, err := os.OpenRoot(copied.run.Dir)
	if err != nil {
		return verdict{}, err
	}
	defer root.Close()
	a := assembly{root: root, task: t, before: before, after: after, sorter: verify.NewSorter(l.run.Verify, l.run.Protect, l.run.Dir, after)}
	if err := a.lay(w); err != nil {
		return verdict{}, fmt.Errorf("the work cannot be put beside the tests: %w", err)
	}
	return l.test(ctx, copied)
}

func (l *lab) withTimeout(ctx context.Context) (context.Context, *limits.Clock) {
	return limits.WithTimeout(ctx, l.timeout, "raise --task-timeout")
}

// test runs the checks. An error is no verdict: they could not be run.
func (l *lab) test(ctx context.Context, copied *snapshot) (v verdict, err error) {
	timed, clock := l.withTimeout(ctx)
	defer clock.Stop()
	for _, command := range l.run.Verify {
		run, err := runner.RunCommand(timed, copied.run, command)
		// A test of a program that the work was to add fails in this way.
		_, notStarted := errors.AsType[*workspace.NotStartedError](err)
		switch {
		case ctx.Err() != nil:
			return verdict{}, context.Cause(ctx)
		case streamio.NewResult(err).Status == streamio.Timeout:
			v.timedOut = true
			run.ExitCode = timeoutCode
		case err != nil && !notStarted:
			return verdict{}, err
		}
		v.runs = append(v.runs, run)
		if !v.passed() {
			break
		}
	}
	return v, nil
}
