package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// step asks the model until it has calls to run, or with none, an answer.
// finished are the calls of the step before.
func (t *Turn) step(ctx context.Context, finished []*model.Call) ([]*model.Call, error) {
	advice, err := t.progress.afterCalls(finished, t.outputs)
	for {
		if err = cmp.Or(context.Cause(ctx), err); err == nil {
			err = t.brief(ctx, advice)
		}
		if err != nil {
			return nil, err
		}
		reply, failure := t.Agent.generate(ctx, t.Account, t.Censor, t.guide)
		if reply == nil {
			return nil, failure
		}
		calls, written := reply.Message.Calls(), reply.Message.Text()
		// The censor comes first, so that no reply is stored without its verdict.
		text, refusal := t.Censor.Text(ctx, written, len(calls) == 0)
		if text != written {
			reply.Message.Censored = &text
		}
		empty := len(calls) == 0 && strings.TrimSpace(written) == ""
		if !empty {
			err = t.Agent.Log.Reply(reply.Message)
		}
		if text != "" {
			t.Account.Emit(&streamio.Text{Text: text})
		}
		if strings.TrimSpace(text) != "" || refusal != nil {
			t.Answer = text
		}
		if reply.Stop == model.Refused {
			failure = refused(reply.Reason)
		}
		if failure = cmp.Or(failure, err, refusal); failure != nil {
			_ = CloseCalls(t.Agent.Log) // The turn has failed already.
			return nil, failure
		}
		advice, err = t.progress.afterReply(empty, reply.Stop == model.Truncated)
		if len(calls) > 0 {
			t.progress.deferred, t.progress.doom = advice, err
			return calls, nil
		}
		if advice == "" && err == nil {
			return nil, nil
		}
	}
}

func refused(reason string) error {
	if reason != "" {
		reason = fmt.Sprintf(" (%.600s)", reason)
	}
	return errors.New("the provider's filters refused or ended the reply" + reason + "; reword the prompt, or try another model")
}

// brief appends what the model must hear before its next step.
func (t *Turn) brief(ctx context.Context, advice string) error {
	if left, near := t.NearCap(); near {
		t.Account.Emit(&streamio.Notice{Code: "near_limit", Text: left + " left; the agent is told to wrap up"})
		advice = strings.TrimSpace(fmt.Sprintf("%s\nOnly %s is left. Wrap up: leave the work in a sound state, and answer with what is done and what is not.", advice, left))
	}
	if advice != "" {
		if err := t.tell(advice); err != nil {
			return err
		}
	}
	if err := t.guide(); err != nil {
		return err
	}
	for _, message := range t.Incoming(ctx) {
		if err := t.Agent.Log.Append(transcript.Entry{Message: message}); err != nil {
			return err
		}
	}
	return nil
}

func (t *Turn) guide() error {
	if t.Guidance != nil {
		if news := t.Guidance(); news != nil {
			return t.Agent.Log.Append(transcript.Entry{Message: news})
		}
	}
	return nil
}
