// Package answer holds an agent's answer to a JSON Schema, within the run's time.
package answer

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// Compile waits for a schema for as long as ctx lasts. source names it in the usage error.
func Compile(ctx context.Context, source string, compile func() (*schema.Schema, error)) (*schema.Schema, error) {
	compiled, err := unlessEnded(ctx, compile)
	if err != nil && ctx.Err() == nil {
		err = streamio.Fail(streamio.UsageError, "%s: %w", source, err)
	}
	return compiled, err
}

// Demand is what the agent is told of a schema.
func Demand(wanted *schema.Schema, masker *secret.Masker) string {
	return "When the work is done, your final reply must be only a JSON value that meets this JSON Schema:\n" + string(masker.MaskJSON([]byte(wanted.Text())))
}

// Check returns the check that sets value to the JSON in an answer.
func Check(wanted *schema.Schema, value *json.RawMessage) check.Check {
	decide := func(ctx context.Context, answer check.Subject) (_ check.Verdict, err error) {
		*value, err = unlessEnded(ctx, func() ([]byte, error) { return wanted.Find(answer.Text) })
		if err == nil || ctx.Err() != nil {
			return check.Verdict{}, err
		}
		return check.Verdict{
			Outcome: permission.Deny,
			Status:  streamio.InvalidOutput,
			Reason:  "the answer does not meet the schema: " + err.Error(),
			Advice:  fmt.Sprintf("Your answer does not meet the JSON Schema: %v\nReply with only the corrected JSON value.", err),
		}, nil
	}
	return check.Check{Name: "schema", At: check.Answer, Decide: decide, Retries: 1, Early: true}
}

// unlessEnded stops waiting for work when ctx ends. The validator cannot be
// cancelled, and takes seconds over the largest schemas and answers.
func unlessEnded[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if fault := recover(); fault != nil {
				err = fmt.Errorf("internal error: %v", fault)
			}
			done <- err
		}()
		value, err = work()
	}()
	select {
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case err := <-done:
		return value, err
	}
}
