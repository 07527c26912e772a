package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/feature/goal"
	"github.com/blitz-runner/blitz/runner/feature/verify"
	"github.com/blitz-runner/blitz/runner/internal/loop"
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
		checks = append(checks, loop.Check{Retries: verify.Retries, Run: t.verify})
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
