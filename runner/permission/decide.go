package permission

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// An Outcome is what happens to a call.
type Outcome string

// The outcomes. Review sends the call to auto mode's judge; no rule has it.
const (
	Allow  Outcome = "allow"
	Ask    Outcome = "ask"
	Deny   Outcome = "deny"
	Review Outcome = "review"
)

// A Decision is an outcome and its grounds.
type Decision struct {
	Outcome Outcome `json:"outcome"`
	// Forced says that an ask rule or a protected path calls for a person's
	// answer. Neither a hook's advice nor the judge settles it.
	Forced bool   `json:"forced,omitempty"`
	Reason string `json:"reason"`
	// Rules are what approving for the session, or always, would add. There are
	// none when no narrow rule would settle the call: approval then counts once.
	Rules []string `json:"rules,omitempty"`
	// Remedy holds the flags that would allow the call, quoted for a shell. It
	// is empty when no flag would.
	Remedy string `json:"remedy,omitempty"`
}

// Denied reports whether a deny rule or a blocked path stops the call. Nothing
// overrides that, so it is asked before hooks run.
func (p *Policy) Denied(effect Effect) (Decision, bool) {
	_, rules := p.state()
	if effect.Command != "" && p.only == nil && !slices.ContainsFunc(rules, func(r Rule) bool { return r.Outcome == Deny }) {
		effect.Command = "" // spare the parse
	}
	return p.denied(rules, p.split(effect))
}

func (p *Policy) denied(rules []Rule, c *call) (Decision, bool) {
	if reason, found := firstMatch(rules, Deny, c); found {
		return Decision{Outcome: Deny, Reason: reason}, true
	}
	if reason := p.unlisted(c); reason != "" {
		return Decision{Outcome: Deny, Reason: reason}, true
	}
	for _, part := range c.parts {
		// Outside the roots, and in commands, the workspace and the sandbox refuse.
		if !part.kind.isPath() || part.ofCommand || !p.inRoots(part.value) {
			continue
		}
		if pattern, blocked := p.config.Paths.Blocked(part.value); blocked {
			name := p.shorten(part.value)
			if p.config.Paths.Sealed(part.value) {
				return Decision{Outcome: Deny, Reason: fmt.Sprintf("%s is a path that the policy blocks (%s)", name, pattern)}, true
			}
			return Decision{Outcome: Deny, Reason: fmt.Sprintf("%s is a blocked path (%s)", name, pattern), Remedy: "--expose " + quote(name)}, true
		}
	}
	return Decision{}, false
}

func firstMatch(rules []Rule, outcome Outcome, c *call) (reason string, found bool) {
	for _, rule := range rules {
		if rule.Outcome != outcome {
			continue
		}
		switch doubt, matches := rule.touches(c); {
		case matches && doubt == "":
			return rule.String(), true
		case matches && !found:
			reason = rule.String() + ", since " + doubt
			found = true
		}
	}
	return reason, found
}

// Decide settles a call: by deny rules again, since rules may have been added,
// then by plan mode, ask rules, allow rules and the mode.
func (p *Policy) Decide(effect Effect) Decision { return p.DecideAdvised(effect, "", "") }

// DecideAdvised is [Policy.Decide] for a call on which a hook has had its say.
// Allow counts as an allow rule that names no protected path, and Ask as an ask rule.
func (p *Policy) DecideAdvised(effect Effect, advice Outcome, reason string) Decision {
	mode, rules := p.state()
	c := p.split(effect)
	if verdict, denied := p.denied(rules, c); denied {
		return verdict
	}
	verdict := p.byRules(mode, rules, c)
	if !verdict.Forced && (advice == Ask || advice == Allow && verdict.Outcome == Ask) {
		verdict = Decision{Outcome: advice, Forced: advice == Ask, Reason: reason}
	}
	switch {
	case mode == Plan && !c.readOnly():
		remedy := verdict.Remedy
		if !strings.Contains(remedy, modeFlag) && (remedy != "" || verdict.Outcome == Allow) {
			remedy = strings.TrimSpace(modeFlag + string(Default) + " " + remedy)
		}
		return Decision{Outcome: Deny, Reason: "plan mode allows only calls that change nothing", Remedy: remedy}
	case verdict.Outcome == Allow:
	case mode == DontAsk:
		verdict.Outcome = Deny
		verdict.Reason += ", and dont-ask mode denies what would ask"
	case verdict.Forced:
	case mode == Auto:
		verdict.Outcome = Review
	}
	return verdict
}

const modeFlag = "--permission-mode "

// byRules allows the call or says what must be asked.
func (p *Policy) byRules(mode Mode, rules []Rule, c *call) Decision {
	if reason, found := firstMatch(rules, Ask, c); found {
		return Decision{Outcome: Ask, Forced: true, Reason: reason}
	}
	var grounds []string
	var open []part
	for _, part := range c.parts {
		if ground := p.ground(mode, rules, c, part); ground == "" {
			open = append(open, part)
		} else if !slices.Contains(grounds, ground) {
			grounds = append(grounds, ground)
		}
	}
	verdict := p.question(mode, c, open)
	switch {
	case mode == Bypass && verdict.Forced:
		// Bypass leans on the sandbox, and a hook or a setting would act outside it.
		verdict.Outcome = Deny
	case mode == Bypass:
		return Decision{Outcome: Allow, Reason: "bypass mode"}
	case len(open) == 0 && c.unreadable() && (mode == Sandboxed || mode == AcceptEdits && c.isCheck):
		return Decision{Outcome: Allow, Reason: string(mode) + " mode"}
	case len(open) == 0 && !c.unreadable():
		if len(grounds) == 0 {
			grounds = []string{changesNothing}
		}
		return Decision{Outcome: Allow, Reason: strings.Join(grounds, ", ")}
	}
	return verdict
}

const changesNothing = "read-only"

// ground says why a part may run without a question, or is "".
func (p *Policy) ground(mode Mode, rules []Rule, c *call, part part) string {
	// To see what a search would show takes time, so that is asked last.
	if !part.reading.Descends && p.isFree(rules, c, part) {
		return changesNothing
	}
	for _, rule := range rules {
		if rule.Outcome == Allow && rule.covers(c, part) {
			return rule.String()
		}
	}
	// The web, MCP servers and other programs' tools act outside the sandbox.
	confined := p.isEdit(part) || part.ofCommand && !part.protected
	switch {
	case confined && (mode == Sandboxed || mode == Bypass):
		return string(mode) + " mode"
	case part.reading.Descends && p.isFree(rules, c, part):
		return changesNothing
	case mode == AcceptEdits && p.acceptsEdit(rules, c, part):
		return string(mode) + " mode"
	}
	return ""
}

// isOpen reports whether a path is known, in the roots and not blocked.
func (p *Policy) isOpen(abs string) bool {
	if abs == "" || !p.inRoots(abs) {
		return false
	}
	_, blocked := p.config.Paths.Blocked(abs)
	return !blocked
}

// isFree reports whether a part needs no permission in any mode.
func (p *Policy) isFree(rules []Rule, c *call, part part) bool {
	switch part.kind {
	case skillKind, agentKind:
		return true // whatever they go on to do passes the gate
	case readKind:
		return !part.ofCommand || p.isReadable(part.value)
	case shellKind:
		return p.onlyReads(rules, c, part, p.isReadable)
	}
	return false
}

// isReadable reports whether a path is where the file tools read.
func (p *Policy) isReadable(abs string) bool {
	return p.isOpen(abs) || p.config.Temp != "" && pathpolicy.Within(p.config.Temp, abs)
}

// question describes the parts that nothing allows, and what would allow them.
func (p *Policy) question(mode Mode, c *call, open []part) Decision {
	verdict := Decision{Outcome: Ask}
	var needed, flags []string
	seen := map[string]bool{}
	allNarrow := true
	for _, part := range open {
		rule, narrow := p.ruleFor(part)
		if seen[rule] {
			continue
		}
		seen[rule] = true
		needed = append(needed, rule)
		allNarrow = allNarrow && narrow
		flag := "--allow " + quote(rule)
		if p.isEdit(part) && (mode == Default || mode == Plan) {
			flag = modeFlag + string(AcceptEdits)
		}
		if !seen[flag] {
			seen[flag] = true
			flags = append(flags, flag)
		}
		if part.protected && !verdict.Forced {
			verdict.Forced = true
			verdict.Reason = p.shorten(part.value) + " is a protected path"
		}
	}
	verdict.Remedy = strings.Join(flags, " ")
	switch {
	case verdict.Forced:
	case c.unreadable():
		verdict.Reason = "no rule can allow the command, since " + c.script.Unreadable
		verdict.Remedy = modeFlag + string(Sandboxed)
	default:
		verdict.Reason = "no rule allows " + strings.Join(needed, ", ")
	}
	if allNarrow && !c.unreadable() {
		verdict.Rules = needed
	}
	return verdict
}

// quote makes text one word of a shell command.
func quote(text string) string {
	if spelling.IsPlain(text, "_-./") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
