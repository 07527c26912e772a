package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/adkrun"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// step asks the model until it has a reply with calls to run, or with none, an answer.
// finished are the calls of the step before.
func (t *Turn) step(ctx context.Context, finished []*model.Call) (*model.Message, error) {
	advice, err := t.progress.afterCalls(finished, t.outcomes)
	for {
		if err = cmp.Or(context.Cause(ctx), err); err == nil {
			err = t.brief(ctx, advice)
		}
		if err != nil {
			return nil, err
		}
		reply, failure := t.withPlugins(ctx, t.Agent.request(t.Agent.Log.Messages()), func() (*model.Reply, error) {
			return t.Agent.generate(ctx, t.Account, t.Censor, func() error { return t.guide(ctx) })
		})
		if reply == nil {
			return nil, failure
		}
		// A reply that a cap cut short comes with that failure, and is still kept.
		err = t.accept(ctx, reply)
		if failure = cmp.Or(failure, err); failure != nil {
			_ = CloseCalls(t.Agent.Log) // The turn has failed already.
			return nil, failure
		}
		advice, err = t.progress.afterReply(t.flawOf(reply))
		if len(reply.Message.Calls()) > 0 {
			t.progress.deferredAdvice = advice
			t.progress.deferredErr = err
			return reply.Message, nil
		}
		if advice == "" && err == nil {
			return reply.Message, nil
		}
	}
}

// withPlugins gets a reply from generate, unless one of ADK's plugins has its own.
func (t *Turn) withPlugins(ctx context.Context, request *model.Request, generate func() (*model.Reply, error)) (*model.Reply, error) {
	return t.ADK.Generate(ctx, adkrun.Step{Model: t.ModelName, Request: request, Generate: generate, Count: t.Account.Budget.Step, Mask: t.Account.mask})
}

// accept stores a reply and shows its text. An error ends the turn.
func (t *Turn) accept(ctx context.Context, reply *model.Reply) error {
	message := reply.Message
	written := message.Text()
	hasCalls := len(message.Calls()) > 0
	for _, note := range reply.Notes {
		// A note that the censor refuses is only left out, since it is no answer.
		if shown, refusal := t.Censor.Text(ctx, t.Account.Masker.Mask(note), false); refusal == nil && shown != "" {
			t.Account.Emit(&streamio.Text{Text: shown})
		}
	}
	// The censor comes first, so that no reply is stored without its verdict.
	text, refusal := t.Censor.Text(ctx, written, !hasCalls)
	if text != written {
		message.Censored = &text
	}
	var err error
	if hasCalls || strings.TrimSpace(written) != "" {
		err = t.Agent.Log.Reply(message)
	}
	if text != "" {
		t.Account.Emit(&streamio.Text{Text: text})
	}
	if answer := message.Answer(); strings.TrimSpace(answer) != "" || refusal != nil {
		t.Answer = answer
	}
	if reply.Stop == model.Refused {
		return refused(reply.Reason)
	}
	return cmp.Or(err, refusal)
}

// flawOf returns nil for a whole reply that has calls or an answer.
func (t *Turn) flawOf(reply *model.Reply) *flaw {
	message := reply.Message
	answer := message.Answer()
	switch {
	case reply.Stop == model.Truncated:
		return cutReply
	case reply.Stop == model.Unreadable:
		return unreadableCall
	case len(message.Calls()) > 0:
		return nil
	case strings.TrimSpace(message.Text()) == "":
		return emptyReply
	case strings.TrimSpace(answer) == "" && message.Censored == nil:
		return thoughtOnly
	case writesCall(answer, func(name string) bool { return t.Gate.Tools.Find(name) != "" }):
		return callAsText
	}
	return nil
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
		advice = strings.TrimSpace(fmt.Sprintf("%s\nOnly %s is left. Wrap up: leave the work in a sound state. Answer if the task is done; if not, call give_up with what is done and what is left.", advice, left))
	}
	if advice != "" {
		if err := t.tell(advice); err != nil {
			return err
		}
	}
	if err := t.guide(ctx); err != nil {
		return err
	}
	for _, message := range t.Incoming(ctx) {
		if err := t.Agent.Log.Append(transcript.Entry{Message: message}); err != nil {
			return err
		}
		if t.Heard != nil {
			t.Heard(message)
		}
	}
	return nil
}

func (t *Turn) guide(ctx context.Context) error {
	if t.Guidance != nil {
		if news := t.Guidance(ctx); news != nil {
			return t.Agent.Log.Append(transcript.Entry{Message: news})
		}
	}
	return nil
}
