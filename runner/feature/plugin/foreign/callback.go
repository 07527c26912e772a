package foreign

import (
	"context"
	"errors"
	"fmt"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// ErrNoSuchEvent says that Blitz has no moment at which a hook could run.
var ErrNoSuchEvent = errors.New("Blitz has no such event")

// An Exchange gives a hook its input and returns its output, both in its agent's
// form. With unasked, the hook never saw the event.
type Exchange func(ctx context.Context, callID string, input []byte) (output []byte, unasked bool, err error)

// Callback returns a hook that is a function in one of Claude Code's clients.
// What it could not be asked about, or answered in a way that Blitz cannot
// follow, is refused.
func Callback(event string, settings config.Hook, exchange Exchange) (h hook.Hook, err error) {
	agent := claude()
	for own, theirs := range agent.events {
		if theirs == event {
			h.Event = own
		}
	}
	if h.Event == "" {
		return h, ErrNoSuchEvent
	}
	h.Hook = settings
	h.Handler = hook.HandlerFunc(func(ctx context.Context, e hook.Event) (hook.Reply, error) {
		output, unasked, err := exchange(ctx, e.CallID, e.Written)
		guards := e.Name == hook.PreTool || e.Name == hook.PermissionRequest || e.Name == hook.PromptSubmit
		if unasked && guards {
			return hook.Reply{Decision: permission.Deny, Reason: fmt.Sprintf("it could not be asked: %v", err)}, nil
		} else if err != nil {
			return hook.Reply{}, err
		}
		reply, err := hook.ParseReply(e.Name, output)
		if err != nil && guards {
			return hook.Reply{Decision: permission.Deny, Reason: err.Error()}, nil
		}
		reply.Written = output
		return reply, err
	})
	h.Translate, err = agent.Translator(settings.Match)
	return h, err
}
