package main

import (
	"cmp"
	"io"
	"os"
	"strings"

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
		source := "--mcp-config"
		text := given
		if !strings.HasPrefix(strings.TrimSpace(given), "{") {
			file, err := os.Open(p.path(given))
			if err != nil {
				return usageError("--mcp-config: %w", err)
			}
			content, err := io.ReadAll(io.LimitReader(file, mcp.MaxFileBytes+1))
			if err = cmp.Or(err, file.Close()); err != nil {
				return usageError("--mcp-config: %w", err)
			}
			source = given
			text = string(content)
		}
		servers, err := mcp.ParseJSON(source, []byte(text))
		if err != nil {
			return usageError("%w", err)
		}
		run.MCPServers = append(run.MCPServers, servers...)
	}
	return nil
}
