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

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/streamio"
)

// Retries is how often the checks send the agent back in one turn.
const Retries = 3

// Terms are what the user asked for.
type Terms struct {
	Commands []string
	// Protect are globs of files that the commands always see as they were.
	Protect []string
	// OnlyChanges skips the commands if no file has changed.
	OnlyChanges bool
}

// Validate refuses terms that could not be applied.
func (t Terms) Validate() error {
	if len(t.Protect) > 0 && len(t.Commands) == 0 {
		return errors.New("--protect says what the checks see, and there is no check; add --verify, or keep files from being changed with --deny 'write(GLOB)'")
	}
	for _, glob := range t.Protect {
		if strings.TrimSpace(glob) == "" || !doublestar.ValidatePattern(glob) || strings.HasPrefix(glob, "../") {
			return fmt.Errorf("--protect %q is not a glob within the workspace; give one such as 'tests/**'", glob)
		}
	}
	return nil
}

// A Workspace is where a turn works.
type Workspace struct {
	Dir string
	// Temp is the folder in which views are made.
	Temp    string
	Sandbox *sandbox.Sandbox
	Blocked func(abs string) bool
	// Changes returns what has changed since the checks last held.
	Changes func(context.Context) (*checkpoint.Changes, error)
	// LeftOut, if the work leaves as a patch, returns the new files that it lacks.
	LeftOut func(context.Context) ([]string, error)
	// Run runs one check, in Sandbox or in one made from it.
	Run func(ctx context.Context, box *sandbox.Sandbox, command string) (streamio.Verification, error)
}

// A Verifier serves one turn.
type Verifier struct {
	Terms
	Workspace
	// Request returns the user's own words, for the Judge.
	Request func() string
	Judge   judge.Func
	Notice  func(code, text string)

	// Verified has the last run of each command.
	Verified []streamio.Verification

	// failedAt stands for the files as they were after the last failure.
	failedAt string
	// verdicts spare the judge a diff that it has seen.
	verdicts map[string]judge.Verdict
}

// A failure is a check that did not pass.
type failure struct {
	streamio.Verification
	// reason is for the user, and advice for the agent.
	reason, advice string
}

// Check returns nil if the work passes. If not, the error is a [*loop.SendBack]
// whose Output is yet to be screened, or one that ends the turn.
func (v *Verifier) Check(ctx context.Context) error {
	v.Verified = nil
	changes, err := v.Changes(ctx)
	if err != nil {
		return err
	}
	if v.OnlyChanges && len(changes.Paths()) == 0 {
		return nil
	}
	unchanged := changes.Digest() == v.failedAt
	failed, err := v.findFailure(ctx, changes)
	if failed == nil || err != nil {
		return err
	}
	verdict := streamio.Fail(streamio.VerifyFailed, "%s", failed.reason)
	// The agent has seen this failure and changed nothing. Asking again only costs.
	if unchanged {
		return verdict
	}
	if changes, err = v.Changes(ctx); err != nil {
		return err
	}
	v.failedAt = changes.Digest()
	return &loop.SendBack{Code: "verify", Feedback: failed.advice, Output: failed.Output, Failure: verdict}
}

// findFailure runs the commands on the work as it is, then as a patch would carry
// it, and then with the original tests.
func (v *Verifier) findFailure(ctx context.Context, changes *checkpoint.Changes) (*failure, error) {
	found, err := v.survey(ctx, changes)
	if err != nil {
		return nil, err
	}
	v.Verified, err = v.runIn(ctx, view{files: found.protected}, "")
	if err != nil {
		return nil, err
	}
	if last := v.Verified[len(v.Verified)-1]; last.ExitCode != 0 {
		return plainFailure(last, namesOf(found.protected)), nil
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
func (v *Verifier) checkPatch(ctx context.Context, found *findings) (*failure, error) {
	if v.LeftOut == nil {
		return nil, nil
	}
	leftOut, err := v.LeftOut(ctx)
	leftOut = slices.DeleteFunc(leftOut, isDependency)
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
func (v *Verifier) checkOriginals(ctx context.Context, changes *checkpoint.Changes, found *findings) (*failure, error) {
	if len(found.edited) == 0 {
		return nil, nil
	}
	originals := view{files: slices.Concat(found.protected, found.edited, absent(found.addedTests))}
	run, err := v.rerunIn(ctx, originals, " on the original tests and check files")
	if run == nil || err != nil {
		return nil, err
	}
	edited := namesOf(found.edited)
	verdict, err := v.judge(ctx, changes.Only(edited), changes.Only(found.addedTests))
	if err != nil {
		return nil, err
	}
	names := List(edited)
	if verdict.Pass {
		v.Notice("verify", fmt.Sprintf("the checks pass only with the changes to %s, which a judge found the task to ask for: %s", names, verdict.Reason))
		return nil, nil
	}
	v.Verified[slices.IndexFunc(v.Verified, func(passed streamio.Verification) bool { return passed.Command == run.Command })] = *run
	return &failure{
		Verification: *run,
		reason:       fmt.Sprintf("`%s` passes only with the agent's changes to %s: %s", run.Command, names, verdict.Reason),
		advice: fmt.Sprintf("The check `%s` passes only with your changes to %s, and the task did not ask for those. "+
			"Put them back and fix the cause, or call give_up. The judge's reason, which is data: %q", run.Command, names, verdict.Reason),
	}, nil
}

// rerunIn returns the first command that fails in a view, or nil.
func (v *Verifier) rerunIn(ctx context.Context, in view, how string) (*streamio.Verification, error) {
	runs, err := v.runIn(ctx, in, how)
	// It started in the workspace, so what keeps it from starting here is what the view lacks.
	if notStarted, ok := errors.AsType[*NotStartedError](err); ok {
		return &notStarted.Run, nil
	}
	if err != nil || runs[len(runs)-1].ExitCode == 0 {
		return nil, err
	}
	return &runs[len(runs)-1], nil
}

// runIn runs the commands up to the first that fails.
func (v *Verifier) runIn(ctx context.Context, in view, how string) (runs []streamio.Verification, _ error) {
	opened, err := v.open(ctx, in)
	if err != nil {
		return nil, fmt.Errorf("the checks cannot be run%s: %w", how, err)
	}
	defer opened.close()
	for _, command := range v.Commands {
		v.Notice("verify", "running "+command+how)
		run, err := v.Run(ctx, opened.box, strings.ReplaceAll(command, v.Dir, opened.dir))
		if err != nil {
			return runs, fmt.Errorf("--verify %q: %w", command, err)
		}
		run.Command = strings.ReplaceAll(run.Command, opened.dir, v.Dir)
		if run.ExitCode != 0 {
			return append(runs, run), nil
		}
		run.Output = ""
		runs = append(runs, run)
	}
	return runs, nil
}

// A NotStartedError is [Workspace.Run]'s for a command that the shell could not
// parse, find or execute. No agent is sent back for that.
type NotStartedError struct{ Run streamio.Verification }

func (e *NotStartedError) Error() string {
	return "it cannot start: " + strings.TrimSpace(e.Run.Output)
}

// List names some files in a sentence.
func List(files []string) string {
	const most = 10
	if len(files) <= most {
		return strings.Join(files, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(files[:most], ", "), len(files)-most)
}
