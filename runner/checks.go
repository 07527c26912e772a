package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/goal"
	"github.com/blitz-runner/blitz/runner/loop"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// checks is the one list that an answer must pass for its turn to succeed.
func (t *turn) checks() []loop.Check {
	checks := []loop.Check{{Retries: 1, Run: t.confirmDone()}}
	if t.schema != nil {
		checks = append(checks, t.schemaCheck())
	}
	if len(t.s.config.Verify) > 0 {
		checks = append(checks, loop.Check{Retries: 3, Run: t.verify})
	}
	return slices.Concat(checks, t.watch.Checks(t.s.agentName()), t.s.place.hooks.Checks(), []loop.Check{{Retries: goal.Rounds, Run: t.checkGoal}})
}

func (t *turn) schemaCheck() loop.Check { return loop.Check{Retries: 1, Run: t.checkSchema} }

func (t *turn) schemaDemand() string {
	return "When the work is done, your final reply must be only a JSON value that meets this JSON Schema:\n" + string(t.s.masker.MaskJSON([]byte(t.schema.Text())))
}

func (t *turn) schemaNote() string { return model.Note(t.schemaDemand()).Text() }

func (t *turn) checkSchema(ctx context.Context, answer string) (err error) {
	wanted := t.schema
	t.result.StructuredResult, err = unlessEnded(ctx, func() ([]byte, error) { return wanted.Find(answer) })
	if err == nil || ctx.Err() != nil {
		return err
	}
	return &loop.SendBack{
		Code:     "schema",
		Feedback: fmt.Sprintf("Your answer does not meet the JSON Schema: %v\nReply with only the corrected JSON value.", err),
		Failure:  streamio.Fail(streamio.InvalidOutput, "the answer does not meet the schema: %w", err),
	}
}

func (t *turn) verify(ctx context.Context, _ string) error {
	p := t.s.place
	if t.result.Verified = nil; t.s.config.VerifyOnlyChanges && len(p.changes.SoFar(ctx)) == 0 {
		return nil
	}
	for _, command := range t.s.config.Verify {
		done, err := p.changes.Check(ctx)
		if err != nil {
			return err
		}
		t.s.notice("verify", "running "+command)
		outcome, err := p.runCheck(ctx, command)
		done()
		if err != nil {
			return fmt.Errorf("--verify %q: %w", command, err)
		}
		if outcome.Command = t.s.masker.Mask(command); outcome.ExitCode == 0 {
			outcome.Output = ""
		}
		if t.result.Verified = append(t.result.Verified, outcome); outcome.ExitCode == 0 {
			continue
		}
		feedback := fmt.Sprintf("The check `%s` failed with exit code %d. Fix the cause, not the check, then answer again.", command, outcome.ExitCode)
		if t.schema != nil {
			feedback += " That answer must meet the JSON Schema too."
		}
		return &loop.SendBack{
			Code: "verify", Feedback: feedback, Output: t.screenOutput(ctx, command, outcome.Output),
			Failure: streamio.Fail(streamio.VerifyFailed, "`%s` exited with %d", command, outcome.ExitCode),
		}
	}
	return nil
}
