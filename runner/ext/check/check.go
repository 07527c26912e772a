// Package check is the one way to have a say in a turn. Hooks, guardrails, checked
// rules, the auto reviewer, goals, schemas and --verify are all checks.
//
// No check can overrule a deny rule or a blocked path: those are applied first.
package check

import (
	"context"
	"slices"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

// A Moment is when a check applies. It decides what each outcome does.
type Moment int

const (
	// Prompt comes before a prompt enters the conversation. Deny blocks the turn.
	Prompt Moment = iota
	// Call comes after the deny rules, and before the other rules and the mode.
	// Deny refuses the call, Ask calls for a person, and Allow spares it a
	// question that only the mode would ask.
	Call
	// Review comes when auto mode leaves a call to a reviewer. Allow and Deny
	// settle it. With no verdict, it goes to a person.
	Review
	// Approval comes when a person is about to be asked. Allow and Deny answer for them.
	Approval
	// Result comes when a call has run. Deny withholds its result from the model.
	Result
	// Output is Result for what a command wrote outside any call, as a failed check does.
	Output
	// Answer comes when the agent has answered. Deny sends it back, or fails the turn.
	Answer
)

// A Check has a say at one moment.
type Check struct {
	// Name is its kind, such as "hook": who decided in the audit log, and the code of its notices.
	Name string
	At   Moment
	// Decide returns the zero Verdict to have no say. It may be called concurrently.
	//
	// An error fails closed: it stops the call, withholds the result or ends the
	// turn. A check that is to fail open gives a notice, and returns no error.
	Decide func(context.Context, Subject) (Verdict, error)
	// Retries is how often it may send the agent back from an answer.
	Retries int
	// Early puts it before the other checks of its moment.
	Early bool
	// Serial keeps calls from running side by side. A check needs that if it can
	// turn a read into a change or a question.
	Serial bool
}

// A Subject is what a check looks at. Its texts are masked.
type Subject struct {
	// Text is the prompt, the output or the answer. At [Approval] it is why
	// approval is needed.
	Text string
	// Call is set at the moments of a call. At [Output] it has only its Effect.
	Call ToolCall
	// Request is what a person would be shown. It is set at [Review] and [Approval].
	Request *streamio.ApprovalRequest
	// Retried is how often this check has sent the agent back already.
	Retried int
}

// A ToolCall is a call on its way through the gate.
type ToolCall struct {
	ID     string
	Name   string
	Args   []byte
	Detail string
	Effect permission.Effect
	// Inert is [tool.Tool.Inert].
	Inert bool
	// Result is set at [Result].
	Result tool.Result
}

// A Verdict is a check's say, or a judge's.
type Verdict struct {
	Outcome permission.Outcome
	// Reason is for the user and the audit log. A refused call's model reads it too.
	Reason string
	// Advice is for the agent: beside a prompt or a result, or when it is sent back.
	Advice string
	// Output is what Command wrote, which an agent that is sent back gets as data.
	Command string
	Output  string
	// Args, at [Call], replace the call's, which then starts again at the top.
	Args []byte
	// Replacement, at [Result], is what the later checks and the model get in the result's place.
	Replacement *string
	// Status is how the turn ends if an answer is denied for good.
	Status streamio.Status
	// Final says that no further work could mend a denial.
	Final bool
	// Partial says that a judge saw only part of the material. Such a pass grants nothing.
	Partial bool
}

// Passes reports whether the verdict is a clear yes.
func (v Verdict) Passes() bool { return v.Outcome == permission.Allow }

// Denies reports whether the verdict is a no.
func (v Verdict) Denies() bool { return v.Outcome == permission.Deny }

// Checks are an agent's, in the order of their features.
type Checks []Check

// At returns the checks of a moment, in the order in which they run.
func (all Checks) At(moment Moment) Checks {
	var early, late Checks
	for _, c := range all {
		switch {
		case c.At != moment:
		case c.Early:
			early = append(early, c)
		default:
			late = append(late, c)
		}
	}
	return append(early, late...)
}

// Serial reports whether any check needs calls to run one by one.
func (all Checks) Serial() bool {
	return slices.ContainsFunc(all, func(c Check) bool { return c.Serial })
}

// A Censor stands between an agent's text and its readers. The conversation
// keeps the text as the model wrote it, since it may be signed.
type Censor interface {
	// Deltas starts a text that arrives in pieces. The function that it returns
	// gives what may be shown of each, and with last, of all that it held back.
	Deltas() func(delta string, last bool) string
	// Text returns what may be shown of a whole text. An answer is one that
	// comes with no call. An error ends the turn.
	Text(ctx context.Context, text string, answer bool) (string, error)
}
