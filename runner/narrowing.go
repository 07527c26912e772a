package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// A narrowing refuses the calls that a file has not listed, or has ruled out. It
// allows nothing: the rest are decided as ever.
type narrowing struct {
	policy     *permission.Policy
	written    *transcript.Overrides
	only, none []permission.Rule
}

func newNarrowing(policy *permission.Policy, o *transcript.Overrides) (_ *narrowing, err error) {
	parse := func(outcome permission.Outcome, texts []string) (all []permission.Rule) {
		for _, text := range texts {
			rules, bad := policy.Parse(permission.Entry{Outcome: outcome, Text: text, Source: o.From, Foreign: true})
			all, err = append(all, rules...), cmp.Or(err, bad)
		}
		return all
	}
	n := &narrowing{policy, o, parse(permission.Allow, o.Tools), parse(permission.Deny, o.Disallowed)}
	return n, err
}

// describe is what the agent is told, or "" if nothing is narrowed.
func (n *narrowing) describe() (text string) {
	if n.written.Tools != nil {
		text = "For this prompt, only these tools are allowed: " + n.list() + ". "
	}
	if len(n.none) > 0 {
		text += "These are not allowed: " + strings.Join(n.written.Disallowed, ", ") + "."
	}
	return strings.TrimSpace(text)
}

func (n *narrowing) list() string { return cmp.Or(strings.Join(n.written.Tools, ", "), "none") }

func (n *narrowing) Look(_ context.Context, stage gate.Stage, call gate.Call) (gate.Ruling, error) {
	// These act on nothing but the conversation, or a command that was allowed.
	harmless := []string{"todo", "give_up", "shell_output", "kill_shell", "list_tasks", "task_output", "stop_task", "ask_user_question", "exit_plan_mode", prompts.ActivateTool, "search_mcp_tools"}
	if call.Name == prompts.ScriptTool {
		call.Effect.Skill = "" // A rule for its command is enough.
	}
	if i := slices.IndexFunc(n.none, func(rule permission.Rule) bool { return stage == gate.Before && rule.Matches(call.Effect) }); i >= 0 {
		return gate.Ruling{Outcome: permission.Deny, By: "allowed-tools", Reason: n.written.From + " rules out " + n.none[i].Text}, nil
	}
	if stage != gate.Before || n.written.Tools == nil || slices.Contains(harmless, call.Name) || n.policy.Covers(n.only, call.Effect) {
		return gate.Ruling{}, nil
	}
	return gate.Ruling{Outcome: permission.Deny, By: "allowed-tools", Reason: "for this prompt, the allowed tools are " + n.list()}, nil
}
