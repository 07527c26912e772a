package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// stopGrace is how long a tool has to return once its context has ended.
const stopGrace = 1200 * time.Millisecond

// run records the start of the call, and runs its tool between checkpoints.
func (p *passage) run(ctx context.Context) (tool.Result, error) {
	if p.given != nil {
		p.ran = true
		return *p.given, nil
	}
	if !p.Policy.ReadOnly(p.action.Effect) {
		done, err := p.BeforeChange(ctx, p.action.Effect)
		if err != nil {
			return tool.Result{}, err
		}
		defer done()
	}
	if err := p.Log.Append(transcript.Entry{Start: p.call.ID}); err != nil {
		return tool.Result{}, fatal(err)
	}
	p.ran = true
	type returned struct {
		result tool.Result
		err    error
	}
	done := make(chan returned, 1)
	go func() {
		var r returned
		defer func() { done <- r }()
		defer recoverAs(&r.err)
		r.result, r.err = p.action.Run(ctx)
	}()
	select {
	case r := <-done:
		return r.result, r.err
	case <-ctx.Done():
	}
	// A run must end even when a tool, such as a read on a dead mount, does not.
	select {
	case r := <-done:
		if errors.Is(r.err, ctx.Err()) {
			r.err = context.Cause(ctx)
		}
		return r.result, r.err
	case <-time.After(stopGrace):
		return tool.Result{}, fmt.Errorf("%w; the call did not stop, so what it did is unknown", context.Cause(ctx))
	}
}
