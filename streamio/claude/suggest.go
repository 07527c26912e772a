package claude

import (
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/streamio"
)

type permissionRule struct {
	ToolName    string `json:"toolName"`
	RuleContent string `json:"ruleContent,omitempty"`
}

// suggestions returns what a client may offer as "always allow". A call that no
// narrow rule could allow has none.
func (c *Conn) suggestions(asked *streamio.ApprovalRequest) []permissionUpdate {
	if asked.Rule == "" {
		return nil
	}
	var rules []permissionRule
	for _, rule := range splitRules(asked.Rule) {
		kind, pattern, _ := strings.Cut(strings.TrimSuffix(rule, ")"), "(")
		// An edit in the workspace is named relative to it.
		if kind == "write" && c.mode == "default" && !strings.HasPrefix(pattern, "/") && strings.HasSuffix(asked.Tool, "_file") {
			return []permissionUpdate{{Type: "setMode", Mode: "acceptEdits", Destination: "session"}}
		}
		rules = append(rules, theirRule(asked.Tool, kind, pattern))
	}
	return []permissionUpdate{{Type: "addRules", Behavior: "allow", Rules: rules, Destination: "localSettings"}}
}

// splitRules cuts a list at the commas outside brackets.
func splitRules(list string) (rules []string) {
	depth := 0
	start := 0
	for i := 0; i < len(list); i++ {
		switch list[i] {
		case '\\':
			i++
		case '(':
			depth++
		case ')':
			depth--
		case ',':
			if depth == 0 {
				rules = append(rules, strings.TrimSpace(list[start:i]))
				start = i + 1
			}
		}
	}
	return append(rules, strings.TrimSpace(list[start:]))
}

// theirRule spells a rule as Claude Code does, where that means the same to Blitz.
func theirRule(tool, kind, pattern string) permissionRule {
	switch kind {
	case "shell":
		return permissionRule{"Bash", pattern}
	case "web":
		return permissionRule{"WebFetch", "domain:" + pattern}
	case "mcp":
		if strings.HasPrefix(tool, "mcp__") {
			return permissionRule{ToolName: tool}
		}
	}
	return permissionRule{kind, pattern}
}

// takeSuggested takes the suggested rules out of a client's updates, and returns the
// decision that keeps them for as long as the client has asked.
func takeSuggested(v *verdict, suggested []permissionUpdate) streamio.Decision {
	if len(suggested) == 0 || suggested[0].Type != "addRules" {
		return streamio.Once
	}
	for i, u := range v.UpdatedPermissions {
		if u.Type != "addRules" || u.Behavior != "allow" || !slices.Equal(u.Rules, suggested[0].Rules) {
			continue
		}
		v.UpdatedPermissions = slices.Delete(v.UpdatedPermissions, i, i+1)
		if strings.HasSuffix(u.Destination, "Settings") {
			return streamio.Always
		}
		return streamio.ForSession
	}
	return streamio.Once
}
