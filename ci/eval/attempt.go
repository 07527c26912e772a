package eval

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/ci/stages"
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
		result := runner.Exec(ctx, copied.run, stage.Prompt(), stage.Sink)
		if _, err := os.Stat(run.PatchFile); err == nil {
			result.Patch = run.PatchFile
		}
		result.Verified = nil // These were the parent's tests.
		done := work{files: markdown.Disk(copied.run.Dir), changed: result.FilesChanged}
		m.lab.conclude(ctx, t, done, result, run.Budget.Shortage() != nil)
		return result
	}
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
