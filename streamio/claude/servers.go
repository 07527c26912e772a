package claude

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// This file serves the requests about MCP servers.

type server struct {
	Name   string   `json:"name"`
	Status string   `json:"status"`
	Error  string   `json:"error,omitempty"`
	Tools  []string `json:"tools,omitempty"`
}

func serversOf(status []byte) []server {
	var data struct {
		Servers []server `json:"mcp_servers"`
	}
	_ = json.Unmarshal(status, &data) // Blitz wrote it.
	return data.Servers
}

func serverStatus(status []byte) object {
	servers := []object{}
	for _, s := range serversOf(status) {
		tools := []object{}
		for _, name := range s.Tools {
			_, name, _ = strings.Cut(strings.TrimPrefix(name, "mcp__"), "__")
			tools = append(tools, object{"name": name})
		}
		entry := object{"name": s.Name, "status": s.Status, "tools": tools}
		if s.Error != "" {
			entry["error"] = s.Error
		}
		servers = append(servers, entry)
	}
	return object{"mcpServers": servers}
}

func (c *Conn) setServers(servers vocabulary.Arguments, reply replier) {
	if servers == nil {
		reply(nil, errors.New("servers must be an object, with a definition for each name"))
		return
	}
	c.command("mcp", `set {"mcpServers":`+string(servers.JSON())+"}", func(result *streamio.CommandResult) {
		reply(serversChanged(result.Data, servers), failureOf(result))
	})
}

func serversChanged(data []byte, asked vocabulary.Arguments) object {
	var change struct{ Added, Removed []string }
	_ = json.Unmarshal(data, &change) // Blitz wrote it.
	failures := map[string]string{}
	for _, s := range serversOf(data) {
		if asked[s.Name] != nil && s.Error != "" {
			failures[s.Name] = s.Error
		}
	}
	return object{"added": append([]string{}, change.Added...), "removed": append([]string{}, change.Removed...), "errors": failures}
}

// noteServers keeps the next init line true.
func (c *Conn) noteServers(result *streamio.CommandResult) {
	if result.Name != "mcp" || result.IsError {
		return
	}
	c.start.MCPServers = nil
	c.start.Tools = slices.DeleteFunc(slices.Clone(c.start.Tools), func(name string) bool { return strings.HasPrefix(name, "mcp__") })
	for _, s := range serversOf(result.Data) {
		c.start.MCPServers = append(c.start.MCPServers, streamio.MCPServer{Name: s.Name, Status: s.Status})
		c.start.Tools = append(c.start.Tools, s.Tools...)
	}
}
