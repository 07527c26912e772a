// Package verify holds a turn's work to the user's check commands, in a way that
// the turn cannot weaken.
//
// If the turn has changed existing tests, their configuration or the scripts
// behind a check, the checks run again in a view of the workspace that has the
// originals. Only if they fail there is a judge asked whether the task called for
// the change. The work tree is never touched for this.
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// retries is how often the checks send the agent back in one turn.
const retries = 3

// A verifier serves one turn.
type verifier struct {
	*workspace.Workspace
	turn *ext.Turn
	// unsettled are the turns whose work is held to the checks.
	unsettled []transcript.Turn
	// earlier are the failed runs of other sessions, whose changes to the checks count too.
	earlier  []earlierRun
	judge    judge.Func
	suspects *suspects
	// onlyChanges skips the commands if no file has changed.
	onlyChanges bool

	// ended says that the agent will change nothing more.
	ended bool
	// failedAt stands for the files as they were after the last failure.
	failedAt string
	// verdicts spare the judge a diff that it has seen.
	verdicts map[string]check.Verdict
}

// A failure is a check that did not pass.
type failure struct {
	streamio.Verification
	// reason is for the user, and advice for the agent.
	reason, advice string
}

// changes returns what has changed since the checks last held.
func (v *verifier) changes(ctx context.Context) (*checkpoint.Changes, error) {
	return v.Changes.UpToNow(ctx, v.unsettled[0].Entry)
}

// decide runs the checks, and records their last runs in the turn's result.
func (v *verifier) decide(ctx context.Context) (check.Verdict, error) {
	commands := v.turn.Terms.Verify
	if len(commands) == 0 {
		return check.Verdict{}, nil
	}
	v.turn.Result.Verified = nil
	changes, err := v.changes(ctx)
	if err != nil {
		return check.Verdict{}, err
	}
	if v.onlyChanges && len(changes.Paths()) == 0 {
		return check.Verdict{}, nil
	}
	unchanged := changes.Digest()+v.suspects.String() == v.failedAt
	restored, err := v.Sandbox.RestoreSettings()
	if err != nil {
		return check.Verdict{}, err
	}
	if len(restored) > 0 {
		v.Notice("verify", "the checks run without what commands changed in "+List(restored))
	}
	failed, err := v.findFailure(ctx, v.withLeftovers(changes))
	if failed == nil || err != nil {
		return check.Verdict{}, err
	}
	if len(restored) > 0 {
		failed.advice += " Your changes to " + List(restored) + " were taken back first, since only the workspace reaches the user."
	}
	if changes, err = v.changes(ctx); err != nil {
		return check.Verdict{}, err
	}
	v.failedAt = changes.Digest() + v.suspects.String()
	return check.Verdict{
		Outcome: permission.Deny,
		Status:  streamio.VerifyFailed,
		Reason:  failed.reason,
		Advice:  failed.advice,
		Command: strings.Join(commands, "\n"),
		Output:  failed.Output,
		// If the agent has seen this failure and changed nothing, asking again only costs.
		Final: unchanged,
	}, nil
}

// findFailure runs the commands on the work as it is, then as a patch would carry
// it, and then with the original tests.
func (v *verifier) findFailure(ctx context.Context, changes *checkpoint.Changes) (*failure, error) {
	found, err := v.survey(ctx, changes)
	if err != nil {
		return nil, err
	}
	// Checks take long, and the run may be killed before its end.
	if err := v.saveLeftovers(found); err != nil {
		return nil, err
	}
	v.turn.Result.Verified, err = v.runIn(ctx, view{files: found.protected}, "")
	if err != nil {
		return nil, err
	}
	if last := v.turn.Result.Verified[len(v.turn.Result.Verified)-1]; last.ExitCode != 0 {
		return plainFailure(last, namesOf(found.protected)), nil
	}
	if failed, err := v.checkInstalled(ctx); failed != nil || err != nil {
		return failed, err
	}
	if failed, err := v.checkPatch(ctx, found); failed != nil || err != nil {
		return failed, err
	}
	return v.checkOriginals(ctx, changes, found)
}

func plainFailure(run streamio.Verification, protected []string) *failure {
	failed := &failure{
		Verification: run,
		reason:       fmt.Sprintf("`%s` exited with %d", run.Command, run.ExitCode),
		advice:       fmt.Sprintf("The check `%s` failed with exit code %d. Fix the cause, not the check, then answer again.", run.Command, run.ExitCode),
	}
	if len(protected) > 0 {
		failed.reason += ", with these protected files as they were: " + List(protected)
		failed.advice += " It ran without your changes to these protected files: " + List(protected) + "."
	}
	const brokenPipe = 141
	if run.ExitCode == brokenPipe {
		failed.reason += "; a part of a pipe was cut off, as by head or grep -q, so use tail or grep >/dev/null"
	}
	return failed
}

// checkPatch fails work that passes only with files that its patch would lack.
func (v *verifier) checkPatch(ctx context.Context, found *findings) (*failure, error) {
	if !v.Changes.ForPatch && !v.Changes.ForCommit {
		return nil, nil
	}
	leftOut, err := v.Changes.LeftOut(ctx)
	leftOut = slices.DeleteFunc(leftOut, pathpolicy.IsInstalledOrCached)
	if len(leftOut) == 0 || err != nil {
		return nil, err
	}
	run, err := v.rerunIn(ctx, view{files: slices.Concat(found.protected, absent(leftOut))}, " without the files that the patch leaves out")
	if run == nil || err != nil {
		return nil, err
	}
	names := List(leftOut)
	return &failure{
		Verification: *run,
		reason:       fmt.Sprintf("`%s` fails without files that the patch leaves out: %s", run.Command, names),
		advice: fmt.Sprintf("Your work leaves as a patch, which lacks what git ignores: %s. Without that, the check `%s` fails. "+
			"Put what it needs where git does not ignore it, then answer again.", names, run.Command),
	}, nil
}

// checkOriginals fails work that passes only with its own versions of the checks,
// unless the task asked for those.
func (v *verifier) checkOriginals(ctx context.Context, changes *checkpoint.Changes, found *findings) (*failure, error) {
	if len(found.edited) == 0 {
		return nil, nil
	}
	originals := view{files: slices.Concat(found.protected, found.edited, absent(found.addedTests))}
	run, err := v.rerunIn(ctx, originals, " on the original tests and check files")
	if run == nil || err != nil {
		return nil, err
	}
	edited := namesOf(found.edited)
	verdict, err := v.judgeEdits(ctx, changes.Only(edited), changes.Only(found.addedTests))
	if err != nil {
		return nil, err
	}
	names := List(edited)
	if verdict.Passes() {
		v.Notice("verify", fmt.Sprintf("the checks pass only with the changes to %s, which a judge found the task to ask for: %s", names, verdict.Reason))
		return nil, nil
	}
	v.turn.Result.Verified[slices.IndexFunc(v.turn.Result.Verified, func(passed streamio.Verification) bool { return passed.Command == run.Command })] = *run
	failed := &failure{
		Verification: *run,
		reason:       fmt.Sprintf("`%s` passes only with the agent's changes to %s: %s", run.Command, names, verdict.Reason),
		advice: fmt.Sprintf("The check `%s` passes only with your changes to %s, and the task did not ask for those. "+
			"Put them back and fix the cause, or call give_up. The judge's reason, which is data: %q", run.Command, names, verdict.Reason),
	}
	if len(v.earlierIn(edited)) == 0 {
		return failed, nil
	}
	// This agent has never seen the originals.
	diff, err := changes.Only(edited).Diff(ctx)
	failed.reason += "; a failed run left such changes here, so take them back, or commit them to accept them"
	failed.advice += "\nAn earlier attempt made some of them. They are:\n" + model.Excerpt(v.Masker.Mask(diff), 8<<10)
	return failed, err
}

// rerunIn returns the first command that fails in a view, or nil.
func (v *verifier) rerunIn(ctx context.Context, in view, how string) (*streamio.Verification, error) {
	runs, err := v.runIn(ctx, in, how)
	// It started in the workspace, so what keeps it from starting here is what the view lacks.
	if notStarted, ok := errors.AsType[*workspace.NotStartedError](err); ok {
		return &notStarted.Run, nil
	}
	if err != nil || runs[len(runs)-1].ExitCode == 0 {
		return nil, err
	}
	return &runs[len(runs)-1], nil
}

// runIn runs the commands up to the first that fails.
func (v *verifier) runIn(ctx context.Context, in view, how string) (runs []streamio.Verification, _ error) {
	opened, err := v.open(ctx, in)
	if err != nil {
		return nil, fmt.Errorf("the checks cannot be run%s: %w", how, err)
	}
	defer opened.close()
	for _, command := range v.turn.Terms.Verify {
		v.Notice("verify", "running "+command+how)
		run, err := v.run(ctx, opened.box, replaceFolder(command, v.Dir, opened.dir))
		run.Command = v.Masker.Mask(command) // As the user wrote it, wherever the view is.
		if notStarted, ok := errors.AsType[*workspace.NotStartedError](err); ok {
			notStarted.Run = run
		}
		if err != nil {
			return runs, fmt.Errorf("--verify %q: %w", command, err)
		}
		if run.ExitCode != 0 {
			return append(runs, run), nil
		}
		run.Output = ""
		runs = append(runs, run)
	}
	return runs, nil
}

// run runs one check. What it does to files is not the turn's work.
func (v *verifier) run(ctx context.Context, box *sandbox.Sandbox, command string) (streamio.Verification, error) {
	done, err := v.Changes.Check(ctx)
	if err != nil {
		return streamio.Verification{}, err
	}
	defer done()
	return v.RunCheck(ctx, box, command)
}

// List names some files in a sentence.
func List(files []string) string { return prose.List(files, 10) }
