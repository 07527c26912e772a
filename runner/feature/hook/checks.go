package hook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/streamio"
)

// maxContinues is how often stop hooks may send the agent back in one turn.
const maxContinues = 5

// Checks returns the hooks that have a say in an agent's work. Only the main agent
// has prompts that they see.
func (s *Set) Checks(agent ext.Agent) (checks []check.Check) {
	name := ""
	if agent.Depth() > 0 {
		name = agent.Profile().Name
	}
	for _, on := range []struct {
		event  Name
		moment check.Moment
	}{{PreTool, check.Call}, {PermissionRequest, check.Approval}, {PostTool, check.Result}, {PostToolFailure, check.Result}} {
		for _, h := range s.hooks[on.event] {
			decide := func(ctx context.Context, subject check.Subject) (check.Verdict, error) {
				return s.decideCall(ctx, h, name, subject)
			}
			// They come before the guardrails, which then see the arguments that hooks have settled on.
			checks = append(checks, check.Check{Name: "hook", At: on.moment, Decide: decide, Early: true, Serial: on.event == PreTool})
		}
	}
	if agent.Depth() == 0 && s.Has(PromptSubmit) {
		checks = append(checks, check.Check{Name: "hook", At: check.Prompt, Decide: s.decidePrompt, Early: true})
	}
	if agent.Depth() == 0 && s.Has(Stop) {
		checks = append(checks, s.StopCheck())
	}
	if agent.Depth() > 0 && slices.ContainsFunc(s.hooks[SubagentStop], (*Hook).judgesTask) {
		decide := func(ctx context.Context, answer check.Subject) (check.Verdict, error) {
			return s.decideStop(ctx, Event{Name: SubagentStop, Agent: name, Kind: name}, answer)
		}
		checks = append(checks, check.Check{Name: "hook", At: check.Answer, Decide: decide, Retries: maxContinues})
	}
	return checks
}

// judgesTask is true of Claude Code's SubagentStop, which can send a sub-agent back. Blitz's own only observes.
func (h *Hook) judgesTask() bool { return h.Event == SubagentStop && h.Translate != nil }

func (s *Set) decidePrompt(ctx context.Context, prompt check.Subject) (check.Verdict, error) {
	return s.gather(ctx, Event{Name: PromptSubmit, Prompt: prompt.Text}, "the prompt was not sent")
}

// decideCall runs one hook on a call of an agent, which is "" for the main one.
func (s *Set) decideCall(ctx context.Context, h *Hook, agent string, subject check.Subject) (check.Verdict, error) {
	call := subject.Call
	isResult := h.Event.isOfResult()
	failed := call.Result.IsError || call.Result.ExitCode != nil && *call.Result.ExitCode != 0
	event := Event{
		Name:     h.Event,
		Agent:    agent,
		Tool:     call.Name,
		CallID:   call.ID,
		Args:     call.Args,
		Detail:   call.Detail,
		Message:  subject.Text,
		Result:   call.Result.Output,
		ExitCode: call.Result.ExitCode,
		effect:   call.Effect,
	}
	if isResult && failed != (h.Event == PostToolFailure) || !h.wants(&event) {
		return check.Verdict{}, nil
	}
	event = s.complete(event)
	if isResult && h.Translate == nil && !h.Wait {
		s.enqueue(h, event)
		return check.Verdict{}, nil
	}
	reply, err := s.run(ctx, h, event)
	// The call cannot be taken back, so the agent hears the objection beside its result.
	if h.Wait && reply.Decision == permission.Deny && !reply.failed {
		reply.Decision = ""
		reply.Context = strings.TrimSpace(cmp.Or(reply.Reason, "It objects to this call, and gave no reason.") + "\n" + reply.Context)
	}
	verdict := check.Verdict{Outcome: reply.Decision, Args: reply.UpdatedArgs, Replacement: reply.UpdatedOutput, Advice: s.context(reply)}
	because := strings.TrimSuffix(": "+s.bounded(reply.Reason), ": ")
	switch reply.Decision {
	case permission.Deny:
		verdict.Reason = s.refusal(h, reply)
	case permission.Ask:
		verdict.Reason = h.String() + " asks for approval" + because
	case permission.Allow:
		verdict.Reason = h.String() + " allowed it" + because
		// An answer about a call that it wanted changed is none about this one.
		if !s.mayAllow(h, call.Effect) || h.Event == PermissionRequest && reply.UpdatedArgs != nil {
			verdict.Outcome = ""
		}
	}
	return verdict, err
}

// mayAllow keeps a hook for "go test *" from allowing "go test && rm -r src",
// and any hook from allowing a change to what decides what runs.
func (s *Set) mayAllow(h *Hook, effect permission.Effect) bool {
	return h.match.Covers(effect) && h.condition.Covers(effect) && !s.config.Policy.ChangesProtected(effect)
}

func (s *Set) decideAnswer(ctx context.Context, answer check.Subject) (check.Verdict, error) {
	return s.decideStop(ctx, Event{Name: Stop}, answer)
}

// decideStop runs the hooks of an agent's answer. A wish to go on is dropped when the retries
// are used up, while a refusal then fails the turn.
func (s *Set) decideStop(ctx context.Context, event Event, answer check.Subject) (check.Verdict, error) {
	event.Result = answer.Text
	event.Continued = answer.Retried
	var wishes, refusals []string
	for _, h := range s.hooks[event.Name] {
		if event.Name == SubagentStop && (!h.judgesTask() || !h.wants(&event)) {
			continue
		}
		reply, err := s.run(ctx, h, s.complete(event))
		switch {
		case err != nil:
			return check.Verdict{}, err
		case reply.failed:
			return check.Verdict{Outcome: permission.Deny, Status: streamio.Blocked, Reason: reply.Reason, Final: true}, nil
		case reply.Decision == permission.Deny:
			refusals = append(refusals, s.refusal(h, reply))
		case !reply.Continue:
			continue
		}
		wishes = append(wishes, cmp.Or(s.bounded(reply.Reason), "Go on with the task."))
	}
	wish := strings.Join(wishes, "\n")
	verdict := check.Verdict{Outcome: permission.Deny, Status: streamio.Blocked, Advice: "One of the user's hooks says that you are not done: " + wish}
	switch {
	case len(wishes) == 0:
		return check.Verdict{}, nil
	case len(refusals) > 0:
		verdict.Reason = "the answer does not stand: " + strings.Join(refusals, "; ")
	case answer.Retried == maxContinues:
		s.config.Notice("hook", fmt.Sprintf("stop hooks have kept the agent going %d times, which is the most; they still say: %.500s", maxContinues, wish))
		return check.Verdict{}, nil
	default:
		verdict.Reason = fmt.Sprintf("a stop hook says: %.500s", wish)
	}
	return verdict, nil
}
