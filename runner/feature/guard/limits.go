package guard

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/permission/shellscan"
)

// limitsRail bounds a turn, and refuses some calls outright. Zero is no limit.
type limitsRail struct {
	off      bool
	cost     float64
	steps    int
	files    int
	commands []string
	// domains are lists, and a host must be in each.
	domains [][]string
}

func refusedCommands() []string {
	commands := []string{"git push*--force*", "git push* -f*", "git push* -uf *", "git push* +*"}
	for _, target := range []string{"/", `/\*`, "~", "~/", `~/\*`} {
		commands = append(commands, "rm * "+target+" *")
	}
	return commands
}

func (l *limitsRail) apply(m *merge, front limitsFront) {
	setOff(m, &l.off, front.Heading)
	setLimit(m, "max_cost_usd", &l.cost, front.MaxCostUSD)
	setLimit(m, "max_turns", &l.steps, front.MaxTurns)
	setLimit(m, "max_files_changed", &l.files, front.MaxFilesChanged)
	if front.AllowedDomains != nil && m.trusted {
		l.domains = nil
	}
	if len(front.AllowedDomains) > 0 {
		l.domains = append(l.domains, front.AllowedDomains)
	}
	drops := slices.ContainsFunc(l.commands, func(command string) bool { return !slices.Contains(front.Commands, command) })
	set(m, "commands", &l.commands, front.Commands, front.Commands != nil, drops)
	if drops && !m.trusted {
		l.commands = slices.Concat(l.commands, front.Commands)
	}
}

// Caps are the limits guardrail's on one turn.
func (g *Guardrails) Caps() limits.Caps {
	if g.limits.off {
		return limits.Caps{}
	}
	return limits.Caps{
		Cost: limits.USD(g.limits.cost), CostRemedy: "raise max_cost_usd in the limits guardrail",
		Steps: g.limits.steps, StepsRemedy: "raise max_turns in the limits guardrail",
	}
}

func (l *limitsRail) check(effect permission.Effect) Finding {
	finding := Finding{Kind: "guardrail", Name: limitsName, Action: Block}
	if pattern := l.refusing(effect.Command); pattern != "" {
		finding.Reason = fmt.Sprintf("it refuses commands that match %q", pattern)
		return finding
	}
	host := effect.Host
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	host = permission.HostName(host)
	for _, domains := range l.domains {
		if host != "" && !slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+host, "."+domain) }) {
			finding.Reason = fmt.Sprintf("%s is not in allowed_domains (%s)", host, strings.Join(domains, ", "))
			return finding
		}
	}
	finding.Action = Pass
	return finding
}

// refusing returns the pattern that a command matches, or "". Unlike a deny
// rule it goes only by what can be read: it is on by default, and must not
// refuse every rm -r "$dir".
func (l *limitsRail) refusing(command string) string {
	if command == "" {
		return ""
	}
	spellings := []string{command}
	if strings.Contains(command, "HOME") {
		spellings = append(spellings, strings.NewReplacer("${HOME}", "~", "$HOME", "~").Replace(command))
	}
	for _, text := range spellings {
		script := shellscan.Scan(text, shellscan.Folders{Dir: "/"})
		for _, written := range l.commands {
			if pattern, err := shellscan.ParsePattern(written); err == nil && pattern.Matches(script) {
				return written
			}
		}
	}
	return ""
}

// tooMany says so if a turn has changed more files than it may.
func (l *limitsRail) tooMany(files int) (Finding, bool) {
	reason := fmt.Sprintf("that makes %d changed files in this turn, and max_files_changed is %d", files, l.files)
	return Finding{Kind: "guardrail", Name: limitsName, Action: Block, Reason: reason}, files > l.files
}

func (l *limitsRail) String() string {
	var parts []string
	if l.cost > 0 {
		parts = append(parts, fmt.Sprintf("$%g a turn", l.cost))
	}
	if l.steps > 0 {
		parts = append(parts, fmt.Sprintf("%d steps a turn", l.steps))
	}
	if l.files > 0 {
		parts = append(parts, fmt.Sprintf("%d changed files a turn", l.files))
	}
	for _, domains := range l.domains {
		parts = append(parts, "only "+strings.Join(domains, ", "))
	}
	if slices.Equal(l.commands, refusedCommands()) {
		parts = append(parts, "no force push, and no rm of / or ~")
	} else if len(l.commands) > 0 {
		parts = append(parts, "no "+strings.Join(l.commands, ", "))
	}
	return strings.Join(parts, "; ")
}
