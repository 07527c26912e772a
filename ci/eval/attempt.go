package eval

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/blitz-runner/blitz/ci/stages"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/runs"
	"github.com/blitz-runner/blitz/streamio"
)

// Stage has an attempt run in a copy of its task's parent, and be judged afterwards.
func (m *measurement) Stage(id string, stage *stages.Task) {
	t := m.attempts[id].task
	stage.Config.Spelling.Prompt = map[string]string{"timeout": "--task-timeout"}
	stage.Config.Origin.Name = t.short() // The id is too wide for a list of runs, which has the model anyway.
	stage.Converse = func(ctx context.Context) *streamio.Result {
		run, err := m.withPatch(*stage.Config, t.short()+"-"+shortDigest(id)+".patch")
		if err != nil {
			return streamio.NewResult(err)
		}
		copied, err := m.lab.open(ctx, run, t.parent)
		if err != nil {
			return streamio.NewResult(err)
		}
		defer copied.remove()
		var hurried atomic.Bool
		result := runner.Exec(ctx, copied.run, stage.Prompt(), streamio.SinkFunc(func(event streamio.Event) error {
			if notice, ok := event.(*streamio.Notice); ok && notice.Code == "near_limit" && isNearlySpent(run.Budget) {
				hurried.Store(true)
			}
			return stage.Sink.Send(event)
		}))
		if hurried.Load() && isAgentsOwn(result.Status) {
			setStatus(result, streamio.Fail(streamio.MaxCost, "the agent was told to wrap up, since the cap on all attempts was near; run again with a higher one"))
		}
		if _, err := os.Stat(run.PatchFile); err == nil {
			result.Patch = run.PatchFile
		}
		result.Verified = nil // These were the parent's tests.
		done := work{files: markdown.Disk(copied.run.Dir), changed: result.FilesChanged}
		m.lab.conclude(ctx, t, done, result, hurried.Load() || run.Budget.Shortage() != nil)
		return result
	}
}

// isNearlySpent asks through a new budget, since each is warned only once.
func isNearlySpent(fund *limits.Budget) bool {
	_, near := limits.New(fund, limits.Caps{}).NearCap()
	return near
}

// withPatch keeps an attempt's changes, where no other attempt can read them.
func (m *measurement) withPatch(run runner.Config, name string) (runner.Config, error) {
	if m.Patches == "" {
		return run, nil
	}
	run.PatchFile = filepath.Join(m.Patches, name)
	run.BlockedPaths = slices.Concat(run.BlockedPaths, []string{pathpolicy.Escape(m.Patches)})
	return run, os.MkdirAll(m.Patches, 0o777)
}

// conclude turns the agent's result into the attempt's. Work that passes is solved
// however its run ended. Work that fails is only judged if the agent had its chance.
func (l *lab) conclude(ctx context.Context, t *task, done work, result *streamio.Result, batchCapped bool) {
	if result.SessionID == "" {
		return
	}
	verdict, err := l.judge(ctx, t, done)
	capped := isCap(result.Status)
	switch {
	case err != nil:
		setStatus(result, fmt.Errorf("not judged: %w", err))
		return
	case verdict.passed():
		ending := runs.Ending{SessionID: result.SessionID, Status: streamio.Success, Overrules: result.IsError}
		runs.NewStore(env.List(l.run.Env).BlitzHome()).Conclude(ending)
		setStatus(result, nil)
	case result.Status == streamio.MaxCost && batchCapped, !capped && !isAgentsOwn(result.Status):
		result.Error = "not judged: " + result.Error
		return
	case l.checkFix(ctx, t) != nil:
		// The task was found in an earlier run, and something has broken since.
		setStatus(result, fmt.Errorf("not judged: %w", l.checkFix(ctx, t)))
		return
	case capped:
	case verdict.timedOut:
		setStatus(result, streamio.Fail(streamio.Timeout, "the commit's tests took longer than --task-timeout"))
	default:
		setStatus(result, streamio.Fail(streamio.VerifyFailed, "the commit's tests fail; the agent had ended with %s", result.Status))
	}
	result.Verified = verdict.runs
}

func isCap(status streamio.Status) bool {
	return status == streamio.MaxCost || status == streamio.Timeout || status == streamio.MaxTurns
}

// isAgentsOwn reports whether a run ended because of what the model did.
func isAgentsOwn(status streamio.Status) bool {
	return slices.Contains([]streamio.Status{streamio.Success, streamio.VerifyFailed, streamio.Incomplete, streamio.Stuck}, status)
}

// setStatus makes a result tell of err, which is nil for a success.
func setStatus(result *streamio.Result, err error) {
	ended := streamio.NewResult(err)
	result.Status = ended.Status
	result.IsError = ended.IsError
	result.ExitCode = ended.ExitCode
	result.Error = ended.Error
}
