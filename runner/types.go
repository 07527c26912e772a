package runner

import (
	"github.com/blitz-runner/blitz/runner/feature/alias"
	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/feature/plugin"
	"github.com/blitz-runner/blitz/runner/feature/subagent"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// These are the types of Config's fields that live outside the supported API.
// Name them through this package: their own packages may move.
type (
	// An Agent is one of Config.Agents.
	Agent = subagent.Definition
	// A Hook is one of Config.Hooks.
	Hook = hook.Hook
	// An MCPServer is one of Config.MCPServers.
	MCPServer = mcp.Server
	// An MCPChoice is the value of Config.MCPChoice.
	MCPChoice = mcp.Choice
	// An Elicitor is a Config.Elicit.
	Elicitor = mcp.Elicitor
	// A ToolAlias is one of Config.ToolAliases.
	ToolAlias = alias.Alias
	// ClaudePlugins are Config.ClaudePlugins.
	ClaudePlugins = plugin.OfClaude
	// An Origin is a Config.Origin.
	Origin = transcript.Origin
	// A Pool is a Config.Pool.
	Pool = transport.Pool
	// A Spelling is a Config.Spelling.
	Spelling = option.Spelling
)
