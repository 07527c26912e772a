package main

import (
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
)

// mcpFlags add servers to one run.
type mcpFlags struct {
	MCPConfig       []string `group:"MCP" name:"mcp-config" sep:"none" placeholder:"FILE|JSON" help:"Also use these MCP servers, written as in .mcp.json. Repeatable."`
	StrictMCPConfig bool     `group:"MCP" name:"strict-mcp-config" help:"Use no MCP server but those of --mcp-config."`
}

func (f mcpFlags) addServers(p *process, run *runner.Config) error {
	run.StrictMCP = f.StrictMCPConfig
	for _, given := range f.MCPConfig {
		text, err := p.jsonOrFile("--mcp-config", given)
		if err != nil {
			return err
		}
		source := given
		if isInlineJSON(given) {
			source = "--mcp-config"
		}
		servers, err := mcp.ParseJSON(source, text)
		if err != nil {
			return usageError("%w", err)
		}
		run.MCPServers = append(run.MCPServers, servers...)
	}
	return nil
}
