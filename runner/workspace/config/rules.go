package config

import (
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/permission"
)

// rule returns the permission rule that a setting is, or stands for.
func (s setting) rule() (_ permission.Entry, isRule bool) {
	outcome := permission.Outcome(s.name())
	text := s.value.String()
	switch s.String() {
	case "permissions.allow", "permissions.ask", "permissions.deny":
	case "web.allow_domains", "web.deny_domains":
		outcome = permission.Outcome(strings.TrimSuffix(s.name(), "_domains"))
		text = fmt.Sprintf("web(%s), web(*.%[1]s)", domain(text))
	case "sandbox.commands.deny":
		text = "shell(" + text + ")"
	case "sandbox.commands.auto_approve":
		outcome = permission.Allow
		text = "shell(" + text + ")"
	case "skills.policy.scripts":
		outcome = map[string]permission.Outcome{"never": permission.Deny, "ask": permission.Ask}[text]
		text = "run_skill_script"
	case "mcp.servers":
		server := s.value.Interface().(MCPServer)
		outcome = ""
		if server.AutoApprove {
			literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "(", `\(`, ")", `\)`)
			outcome = permission.Allow
			text = "mcp(" + literal.Replace(server.Name) + ")"
		}
	default:
		outcome = ""
	}
	return permission.Entry{Outcome: outcome, Text: text, Source: s.source}, outcome != ""
}

// Translations tells of each rule that a key outside [permissions] stands for.
func (l *Loaded) Translations() (lines []string) {
	for _, s := range l.applied {
		if entry, isRule := s.rule(); isRule && s.path[0] != "permissions" {
			lines = append(lines, fmt.Sprintf("%s: %s is the %s rule %s", s.source, s, entry.Outcome, entry.Text))
		}
	}
	return lines
}

// onlyCommands is sandbox.commands.allow, as rules.
func (l *Loaded) onlyCommands() (entries []permission.Entry) {
	for _, s := range l.applied {
		if s.String() == "sandbox.commands.allow" {
			entries = append(entries, permission.Entry{Outcome: permission.Allow, Text: "shell(" + s.value.String() + ")", Source: s.source})
		}
	}
	return entries
}
