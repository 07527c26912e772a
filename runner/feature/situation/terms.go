package situation

import (
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
)

// meaningOf says what a mode does with a call that no rule settles.
func meaningOf(mode permission.Mode, canAsk bool) string {
	approval := "approval"
	if !canAsk {
		approval += ", which nobody is here to give"
	}
	switch mode {
	case permission.AcceptEdits:
		return "reading, edits and simple file commands run; other commands need " + approval
	case permission.Plan:
		return "reading runs; changes are denied"
	case permission.DontAsk:
		return "reading and read-only commands run; anything else is denied"
	case permission.Auto:
		return "reading and read-only commands run; a reviewer decides on the rest"
	case permission.Sandboxed:
		return "edits and any command run"
	case permission.Bypass:
		return "everything runs"
	}
	return "reading and read-only commands run; anything else needs " + approval
}

// describeTerms says what an agent may do and, to the main one, what its work must pass.
func describeTerms(agent ext.Agent, terms ext.Terms, canAsk bool) string {
	w := agent.Workspace()
	mode := agent.Policy().Mode()
	lines := []string{fmt.Sprintf("Mode %s: %s.", mode, meaningOf(mode, canAsk))}
	add := func(label string, items []string) {
		const maxBytes = 1500
		if len(items) > 0 {
			lines = append(lines, label+": "+model.Excerpt("`"+strings.Join(items, "`, `")+"`", maxBytes))
		}
	}
	rules := map[permission.Outcome][]string{}
	for _, rule := range w.Policy.Rules() {
		// The agent has seen its calls approved, and each would cost a new note.
		if rule.Outcome != permission.Allow || rule.Source != "session" {
			rules[rule.Outcome] = append(rules[rule.Outcome], rule.Text)
		}
	}
	add("Also allowed", rules[permission.Allow])
	add("Needs approval", rules[permission.Ask])
	add("Denied", rules[permission.Deny])
	if w.Protections.Shell == sandbox.On {
		switch w.Protections.Network {
		case "loopback":
			lines = append(lines, "Commands have no network but loopback.")
		case "hosts":
			add("Commands can reach only loopback and", w.Hosts())
		}
	}
	if agent.Depth() == 0 {
		add("Already run for you", terms.Setup)
		add("Checks that run when you answer, and must pass", terms.Verify)
		add("The checks ignore your changes to", terms.Protect)
	}
	return strings.Join(lines, "\n")
}
