package hook

import (
	"context"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/permission"
)

// Screen puts the hooks on calls into an agent's gate. agent is a sub-agent's
// name, or "".
func (s *Set) Screen(g *gate.Gate, agent string) {
	for _, event := range []Name{PreTool, PermissionRequest, PostTool, PostToolFailure} {
		for _, h := range s.hooks[event] {
			g.Screens = append(g.Screens, screen{s, h, agent})
		}
	}
	g.InOrder = g.InOrder || s.Has(PreTool)
}

// A screen is one hook on one agent's calls.
type screen struct {
	set   *Set
	hook  *Hook
	agent string
}

func eventAt(stage gate.Stage, call gate.Call) Name {
	switch {
	case stage == gate.Before:
		return PreTool
	case stage == gate.Asking:
		return PermissionRequest
	case call.Result.IsError || call.Result.ExitCode != nil && *call.Result.ExitCode != 0:
		return PostToolFailure
	}
	return PostTool
}

func (sc screen) Look(ctx context.Context, stage gate.Stage, call gate.Call) (gate.Ruling, error) {
	s, h := sc.set, sc.hook
	event := Event{
		Name: eventAt(stage, call), Agent: sc.agent, Tool: call.Name, CallID: call.ID, Args: call.Args, Detail: call.Detail,
		Message: call.Question, Result: call.Result.Output, ExitCode: call.Result.ExitCode, effect: call.Effect,
	}
	if event.Name != h.Event || !h.wants(&event) {
		return gate.Ruling{}, nil
	}
	if event = s.complete(event); stage == gate.After && h.Translate == nil {
		s.enqueue(h, event)
		return gate.Ruling{}, nil
	}
	reply, err := s.run(ctx, h, event)
	ruling := gate.Ruling{Outcome: reply.Decision, By: "hook", Args: reply.UpdatedArgs, Context: s.context(reply)}
	because := strings.TrimSuffix(": "+s.bounded(reply.Reason), ": ")
	switch reply.Decision {
	case permission.Deny:
		ruling.Reason = s.refusal(h, reply)
	case permission.Ask:
		ruling.Reason = h.String() + " asks for approval" + because
	case permission.Allow:
		ruling.Reason = h.String() + " allowed it" + because
		// An answer about a call that it wanted changed is none about this one.
		if !sc.mayAllow(call.Effect) || stage == gate.Asking && reply.UpdatedArgs != nil {
			ruling.Outcome = ""
		}
	}
	return ruling, err
}

// mayAllow keeps a hook for "go test *" from allowing "go test && rm -r src",
// and any hook from allowing a change to what decides what runs.
func (sc screen) mayAllow(effect permission.Effect) bool {
	return sc.hook.match.Covers(effect) && sc.hook.condition.Covers(effect) && !sc.set.config.Policy.ChangesProtected(effect)
}
