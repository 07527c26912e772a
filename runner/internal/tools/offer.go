package tools

import (
	"slices"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/permission"
)

// CanChangeFiles reports whether an agent could ever be allowed a call of a tool
// that changes files. One that could not is left out of its requests; a call of
// it is still denied by the gate, with the reason.
func CanChangeFiles(s *ext.Session, agent ext.Agent, tool string) bool {
	// The main agent's plan mode usually ends, and a change of tools would then lose the cache.
	staysInMode := agent.Depth() > 0 || agent.Profile().Mode == string(permission.Plan) && !s.CanAsk
	if staysInMode && agent.Policy().Mode() == permission.Plan {
		return false
	}
	return !ruledOut(agent, tool)
}

// ruledOut looks only at the rules that last for the whole run.
func ruledOut(agent ext.Agent, tool string) bool {
	profile := agent.Profile()
	denials := parseRules(agent, permission.Deny, slices.Concat(agent.Workspace().Options.Deny, profile.DisallowedTools))
	if slices.ContainsFunc(denials, func(r permission.Rule) bool { return r.MatchesAll(tool) }) {
		return true
	}
	listed := parseRules(agent, permission.Allow, profile.Tools)
	return profile.Tools != nil && !slices.ContainsFunc(listed, func(r permission.Rule) bool { return r.Concerns(tool) })
}

func parseRules(agent ext.Agent, outcome permission.Outcome, texts []string) (all []permission.Rule) {
	for _, text := range texts {
		rules, _ := agent.Policy().Parse(permission.Entry{Outcome: outcome, Text: text, Foreign: true}) // The gate reports a bad rule.
		all = append(all, rules...)
	}
	return all
}
