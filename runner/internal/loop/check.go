package loop

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// Conclude holds Answer to the checks. The agent works only if it has more to hear or is sent back.
func (t *Turn) Conclude(ctx context.Context) error {
	defer t.Account.endWait()
	checks := t.Checks.At(check.Answer)
	retried := make([]int, len(checks))
	for {
		more, err := t.More(ctx)
		if err != nil {
			return err
		}
		if !more {
			sentBack, err := t.check(ctx, checks, retried)
			if !sentBack || err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
		}
		if err := t.converse(ctx); err != nil {
			return err
		}
	}
}

// check runs the checks up to the first that denies the answer, which sends the
// agent back if it still may, and otherwise fails the turn.
func (t *Turn) check(ctx context.Context, checks check.Checks, retried []int) (sentBack bool, _ error) {
	for i, c := range checks {
		verdict, err := c.Decide(ctx, check.Subject{Text: t.Answer, Retried: retried[i]})
		switch {
		case err != nil || ctx.Err() != nil:
			return false, err
		case !verdict.Denies():
			continue
		case verdict.Final || retried[i] == c.Retries:
			return false, streamio.Fail(cmp.Or(verdict.Status, streamio.Failed), "%s", verdict.Reason)
		}
		retried[i]++
		t.Account.Emit(&streamio.Notice{Code: c.Name, Text: verdict.Reason + "; the agent is sent back"})
		return true, t.sendBack(ctx, verdict)
	}
	return false, nil
}

func (t *Turn) sendBack(ctx context.Context, verdict check.Verdict) error {
	advice := verdict.Advice
	if verdict.Status != streamio.InvalidOutput {
		advice = strings.TrimSpace(advice + " " + t.Reminder)
	}
	if verdict.Output == "" {
		return t.tell(advice)
	}
	report := model.Report(t.Account.Masker.Mask(advice), t.Gate.ScreenOutput(ctx, verdict.Command, verdict.Output))
	return t.Agent.Log.Append(transcript.Entry{Message: report})
}

// Denials returns the calls that were refused so far, after adding some.
func (t *Turn) Denials(add ...streamio.Denial) []streamio.Denial {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.denials = append(t.denials, add...)
	return slices.Clone(t.denials)
}
