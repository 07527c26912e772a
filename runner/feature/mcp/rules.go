package mcp

import (
	"errors"
	"fmt"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/permission"
)

// readTools reads the "tools" of a definition in JSON. Copilot lists there the
// only tools to offer, and the Agent SDKs give each tool a policy.
func (s *Server) readTools(tools []json.RawMessage) error {
	for _, written := range tools {
		var name string
		if json.Unmarshal(written, &name) != nil {
			if err := s.readPolicy(written); err != nil {
				return err
			}
		} else if name != "*" {
			s.IncludeTools = append(s.IncludeTools, name)
		}
	}
	return nil
}

func (s *Server) readPolicy(written []byte) error {
	var tool struct {
		Name    string
		Policy  string `json:"permission_policy"`
		Ceiling string `json:"org_max_permission"`
	}
	if json.Unmarshal(written, &tool) != nil || tool.Name == "" {
		return errors.New("each item of tools is a name, or an object with a name and a permission_policy")
	}
	for _, policy := range []string{tool.Policy, tool.Ceiling} {
		rule := permission.Entry{Text: "mcp(" + s.Name + ":" + tool.Name + ")", Source: "the MCP server " + s.Name}
		switch policy {
		case "", "allow": // As a ceiling, that leaves the tool as it is.
			continue
		case "always_allow":
			rule.Outcome = permission.Allow
		case "always_ask", "ask":
			rule.Outcome = permission.Ask
		case "always_deny", "blocked":
			rule.Outcome = permission.Deny
		default:
			return fmt.Errorf("the policy of the tool %.64q is always_allow, always_ask or always_deny, not %.40q", tool.Name, policy)
		}
		s.Rules = append(s.Rules, rule)
	}
	return nil
}

// restrict puts in force what the servers' definitions forbid their tools.
func restrict(policy *permission.Policy, servers []Server) error {
	for _, server := range servers {
		for _, rule := range server.Rules {
			if rule.Outcome == permission.Allow {
				continue
			}
			if err := policy.Add(rule); err != nil {
				return err
			}
		}
	}
	return nil
}
