package gate

import (
	"cmp"
	"context"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// A Narrowing refuses the calls that a file has not listed, or has ruled out. It
// allows nothing: the rest are decided as ever.
type Narrowing struct {
	policy  *permission.Policy
	written *transcript.Overrides
	only    []permission.Rule
	none    []permission.Rule
}

// NewNarrowing reads a file's lists of tools.
func NewNarrowing(policy *permission.Policy, o *transcript.Overrides) (n *Narrowing, err error) {
	n = &Narrowing{policy: policy, written: o}
	if n.only, err = n.parse(permission.Allow, o.Tools); err != nil {
		return nil, err
	}
	n.none, err = n.parse(permission.Deny, o.Disallowed)
	return n, err
}

func (n *Narrowing) parse(outcome permission.Outcome, texts []string) (all []permission.Rule, _ error) {
	for _, text := range texts {
		rules, err := n.policy.Parse(permission.Entry{Outcome: outcome, Text: text, Source: n.written.From, Foreign: true})
		if err != nil {
			return nil, err
		}
		all = append(all, rules...)
	}
	return all, nil
}

// String is what the agent is told, or "" if nothing is narrowed.
func (n *Narrowing) String() (text string) {
	if n.written.Tools != nil {
		text = "For this prompt, only these tools are allowed: " + n.list() + ". "
	}
	if len(n.none) > 0 {
		text += "These are not allowed: " + strings.Join(n.written.Disallowed, ", ") + "."
	}
	return strings.TrimSpace(text)
}

func (n *Narrowing) list() string { return cmp.Or(strings.Join(n.written.Tools, ", "), "none") }

// Check returns the narrowing as a check of calls.
func (n *Narrowing) Check() check.Check {
	return check.Check{Name: "allowed-tools", At: check.Call, Decide: n.decide, Early: true}
}

func (n *Narrowing) decide(_ context.Context, subject check.Subject) (check.Verdict, error) {
	effect := subject.Call.Effect
	// For a skill's script, a rule for its command is enough.
	if effect.Command != "" {
		effect.Skill = ""
	}
	for _, rule := range n.none {
		if rule.Matches(effect) {
			return check.Verdict{Outcome: permission.Deny, Reason: n.written.From + " rules out " + rule.Text}, nil
		}
	}
	if n.written.Tools == nil || subject.Call.Inert || n.policy.Covers(n.only, effect) {
		return check.Verdict{}, nil
	}
	return check.Verdict{Outcome: permission.Deny, Reason: "for this prompt, the allowed tools are " + n.list()}, nil
}
