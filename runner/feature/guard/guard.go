// Package guard holds a turn against guardrails and checked rules.
//
// Guardrails are about safety, and watch the prompt, each call, each result and
// the answer. One that blocks and cannot be checked stops what it guards. Rules
// are about quality, and one that cannot be checked lets the turn go on. The
// built-in guardrails call no model unless they are told to, and a file that is
// not trusted can only tighten them.
package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/permission"
)

// A Stage is a point in a turn at which something is checked.
type Stage string

// The stages of guardrails, and then those of rules.
const (
	Input      Stage = "input"
	Call       Stage = "action"
	ToolResult Stage = "tool_result"
	Output     Stage = "output"

	BeforeAgent Stage = "before_agent"
	AfterAgent  Stage = "after_agent"
)

// An Action is what follows from a check.
type Action string

// The actions, from the mildest. Unchecked is for a check that could not be
// made, and stops nothing.
const (
	Pass      Action = "pass"
	Unchecked Action = "unchecked"
	Warn      Action = "warn"
	Revise    Action = "revise"
	Redact    Action = "redact"
	Block     Action = "block"
)

func (a Action) isMilderThan(b Action) bool {
	order := []Action{Pass, Unchecked, Warn, Revise, Redact, Block}
	return slices.Index(order, a) < slices.Index(order, b)
}

// A Sample is what is checked.
type Sample struct {
	Stage Stage
	// Text is a prompt, a call's arguments, a result or an answer.
	Text string
	// Effect is the call's, at [Call] and [ToolResult].
	Effect permission.Effect
	// Prompt and Changes are the turn's, at [AfterAgent].
	Prompt, Changes string
}

func (s Sample) material() judge.Material {
	switch s.Stage {
	case Call:
		return judge.Material{Label: "a tool call that the agent is about to make", Text: s.Effect.Tool + " " + s.Text}
	case ToolResult:
		return judge.Material{Label: "what a tool returned to the agent", Text: s.Text}
	case Output, AfterAgent:
		return judge.Material{Label: "the agent's answer", Text: s.Text}
	}
	return judge.Material{Label: "the user's prompt", Text: s.Text}
}

// A Finding is what one guardrail or rule made of a sample.
type Finding struct {
	// Kind is "guardrail" or "rule".
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Action Action `json:"action"`
	Reason string `json:"reason,omitempty"`
}

func (f Finding) String() string {
	return strings.TrimSuffix(fmt.Sprintf("the %s %s: %s", f.Kind, f.Name, f.Reason), ": ")
}

// judged completes a finding whose Action is what a failure does. Its error
// ends the turn.
func (f Finding) judged(ctx context.Context, verdict check.Verdict, err error) (Finding, error) {
	switch {
	case err != nil && ctx.Err() != nil:
		return f, context.Cause(ctx)
	case judge.EndsTurn(err):
		return f, err
	case err != nil:
		f.Reason = "it could not be checked: " + err.Error()
		if f.Action != Block {
			f.Action = Unchecked
		}
	case verdict.Passes():
		f.Action = Pass
		f.Reason = verdict.Reason
	default:
		f.Reason = verdict.Reason
	}
	return f, nil
}

// Findings are in the order of the checks. None is made after one that blocks.
type Findings []Finding

// Blocking returns the finding that blocks, if there is one.
func (all Findings) Blocking() (Finding, bool) {
	if len(all) == 0 || all[len(all)-1].Action != Block {
		return Finding{}, false
	}
	return all[len(all)-1], true
}

// A Listing is a guardrail or a rule as people are shown it.
type Listing struct {
	Name   string `json:"name"`
	Stage  Stage  `json:"stage"`
	Action Action `json:"action"`
	// Checks says what it looks for.
	Checks  string   `json:"checks"`
	Enabled bool     `json:"enabled"`
	Sources []string `json:"sources"`
}
