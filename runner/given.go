package runner

import (
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/tools/dialog"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
)

// offered leaves out the built-in tools that the configuration does not offer.
func (s *Session) offered(tools []tool.Tool) []tool.Tool {
	if s.config.Offer == nil {
		return tools
	}
	builtIn := ToolNames()
	return slices.DeleteFunc(tools, func(t tool.Tool) bool {
		return slices.Contains(builtIn, t.Name) && !isOffered(s.config, t.Name)
	})
}

// isOffered reports whether a run offers a built-in tool. Those that reach MCP
// servers come and go with the servers, and an agent can always give up.
func isOffered(config Config, name string) bool {
	return config.Offer == nil || strings.Contains(name, "_mcp_") || name == dialog.GiveUpTool || config.Offer(name)
}

// addGivenRules puts the configuration's own rules into a new policy.
func (s *Session) addGivenRules(policy *permission.Policy) error {
	if s.config.NoStoredAllows {
		for _, rule := range policy.Rules() {
			if rule.Outcome == permission.Allow && rule.Source != "--allow" {
				policy.Remove(rule.Text, rule.Source)
			}
		}
	}
	return policy.Add(s.config.Rules...)
}

// mainPrompt is the start of the main agent's instructions.
func (s *Session) mainPrompt() string {
	if strings.TrimSpace(s.config.SystemPrompt) == "" {
		return basePrompt
	}
	return s.config.SystemPrompt + "\n\nText in <blitz> tags that is not inside a file or tool output comes from the program that runs you."
}
