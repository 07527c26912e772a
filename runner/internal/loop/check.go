package loop

import (
	"cmp"
	"context"
	"errors"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// A Check stands between an answer and the end of its turn.
type Check struct {
	// Retries is how often the check may send the agent back.
	Retries int
	// Run returns nil to pass, a [*SendBack], or an error that ends the turn.
	Run func(ctx context.Context, answer string) error
}

// SendBack is a failed check that the agent may be able to mend.
type SendBack struct {
	// Code is the notice's, and Feedback is what the agent is told.
	Code, Feedback string
	// Output, if any, is masked output of the check, which the agent gets as data.
	Output string
	// Failure ends the turn when no retries are left.
	Failure error
}

func (s *SendBack) Error() string { return s.Failure.Error() }

// Conclude holds Answer to the checks. The agent works only if it has more to hear or is sent back.
func (t *Turn) Conclude(ctx context.Context) error {
	retries := make([]int, len(t.Checks))
	for {
		more, err := t.More(ctx)
		if err != nil {
			return err
		}
		if !more {
			back, err := t.check(ctx, retries)
			if back == nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			t.Account.Emit(&streamio.Notice{Code: back.Code, Text: back.Error() + "; the agent is sent back"})
			if err := t.sendBack(back); err != nil {
				return err
			}
		}
		if err := t.converse(ctx); err != nil {
			return err
		}
	}
}

func (t *Turn) check(ctx context.Context, retries []int) (*SendBack, error) {
	for i, check := range t.Checks {
		err := check.Run(ctx, t.Answer)
		back, mendable := errors.AsType[*SendBack](err)
		switch {
		case err == nil:
			continue
		case !mendable || ctx.Err() != nil:
			return nil, err
		case retries[i] == check.Retries:
			return nil, back.Failure
		}
		retries[i]++
		return back, nil
	}
	return nil, nil
}

func (t *Turn) sendBack(back *SendBack) error {
	if back.Output == "" {
		return t.tell(back.Feedback)
	}
	return t.Agent.Log.Append(transcript.Entry{Message: model.Report(t.Account.Masker.Mask(back.Feedback), back.Output)})
}
