package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/config"
	"github.com/blitz-runner/blitz/runner/mcp"
	"github.com/blitz-runner/blitz/streamio"
)

// mcpFlags add servers to one run.
type mcpFlags struct {
	MCPConfig       []string `group:"MCP" name:"mcp-config" sep:"none" placeholder:"FILE|JSON" help:"Also use these MCP servers, written as in .mcp.json. Repeatable."`
	StrictMCPConfig bool     `group:"MCP" name:"strict-mcp-config" help:"Use no MCP server but those of --mcp-config."`
}

func (f mcpFlags) addServers(p *process, run *runner.Config) error {
	run.StrictMCP = f.StrictMCPConfig
	for _, given := range f.MCPConfig {
		source, text := "--mcp-config", given
		if !strings.HasPrefix(strings.TrimSpace(given), "{") {
			file, err := os.Open(p.path(given))
			if err != nil {
				return usageError("--mcp-config: %w", err)
			}
			content, err := io.ReadAll(io.LimitReader(file, mcp.MaxFileBytes+1))
			if err = cmp.Or(err, file.Close()); err != nil {
				return usageError("--mcp-config: %w", err)
			}
			source, text = given, string(content)
		}
		servers, err := mcp.ParseJSON(source, []byte(text))
		if err != nil {
			return usageError("%w", err)
		}
		run.MCPServers = append(run.MCPServers, servers...)
	}
	return nil
}

type mcpCmd struct {
	settingsFlags
	mcpFlags

	List    mcpList    `cmd:"" default:"withargs" help:"List the servers."`
	Get     mcpGet     `cmd:"" help:"Start one server, and show its definition, health and tools."`
	Add     mcpAdd     `cmd:"" help:"Add a server to the settings."`
	Remove  mcpRemove  `cmd:"" help:"Take a server out of the settings."`
	Enable  mcpEnable  `cmd:"" help:"Start a disabled server again."`
	Disable mcpDisable `cmd:"" help:"Keep a server, from any source, from being started."`
	Login   mcpLogin   `cmd:"" help:"Log in to a server with OAuth."`
	Logout  mcpLogout  `cmd:"" help:"Forget a server's tokens."`
}

type serverName struct {
	Name string `arg:"" help:"The server's name."`
}

func (c *mcpCmd) withHub(p *process, use func(*mcp.Hub) error) error {
	run := runner.Config{Dir: p.path(c.Dir), Env: p.env, TrustProject: c.TrustProject, Version: p.version}
	if err := c.addServers(p, &run); err != nil {
		return err
	}
	if _, err := c.load(p); err != nil { // It says what is left out for want of trust.
		return err
	}
	return runner.WithMCP(p.ctx, run, use)
}

func (c *mcpCmd) withStatus(p *process, name string, use func(mcp.Status) error) error {
	return c.withHub(p, func(hub *mcp.Hub) error {
		status, err := hub.Status(name)
		if err != nil {
			return err
		}
		return use(status)
	})
}

func (p *process) say(format string, args ...any) error {
	_, err := fmt.Fprintln(p.stdout, inert(fmt.Sprintf(format, args...)))
	return err
}

// healthy turns servers that do not work into an exit code.
func healthy(statuses ...mcp.Status) error {
	if slices.ContainsFunc(statuses, func(s mcp.Status) bool { return s.Error != "" }) {
		return exitStatus(1)
	}
	return nil
}

type mcpList struct {
	Check bool `help:"Start each server, and exit 1 if one does not work."`
}

func (c *mcpList) Run(p *process, parent *mcpCmd) error {
	return parent.withHub(p, func(hub *mcp.Hub) (verdict error) {
		if c.Check {
			hub.Probe(p.ctx, "")
			verdict = healthy(hub.Statuses()...)
		}
		switch {
		case parent.JSON:
			return cmp.Or(p.printJSON(hub.Statuses()), verdict)
		case hub.Empty():
			return p.say("There are no MCP servers; blitz mcp add adds one.")
		}
		return cmp.Or(p.printTable(func(table io.Writer) {
			fmt.Fprintln(table, "NAME\tTYPE\tSERVER\tSOURCE\tSTATUS")
			for _, s := range hub.Statuses() {
				cells := []string{s.Name, s.Transport, s.Target(), s.Source, strings.Replace(s.Health(), "pending", "enabled", 1)}
				for i, cell := range cells {
					cells[i] = inert(strings.Join(strings.Fields(cell), " "))
				}
				fmt.Fprintln(table, strings.Join(cells, "\t"))
			}
		}), verdict)
	})
}

type mcpGet struct{ serverName }

func (c *mcpGet) Run(p *process, parent *mcpCmd) error {
	return parent.withHub(p, func(hub *mcp.Hub) error {
		hub.Probe(p.ctx, c.Name)
		s, err := hub.Status(c.Name)
		if err != nil {
			return err
		}
		if parent.JSON {
			return cmp.Or(p.printJSON(s), healthy(s))
		}
		var pairs []string
		for _, table := range []map[string]string{s.Env, s.Headers} {
			for name, value := range table {
				pairs = append(pairs, name+"="+value)
			}
		}
		slices.Sort(pairs)
		var text strings.Builder
		for _, row := range [][2]string{
			{"Name", s.Name}, {"Source", s.Source}, {"Type", s.Transport}, {"Server", s.Target()}, {"Given", strings.Join(pairs, " ")},
			{"Agents", strings.Join(s.Agents, " ")}, {"Tools", strings.Join(s.Tools, " ")}, {"Prompts", strings.Join(s.Prompts, " ")}, {"Status", s.Health()},
		} {
			if row[1] != "" {
				fmt.Fprintf(&text, "%-8s %s\n", row[0], row[1])
			}
		}
		return cmp.Or(p.say("%s", strings.TrimSpace(text.String())), healthy(s))
	})
}

type mcpAdd struct {
	scopeFlag
	serverName
	Target []string `arg:"" name:"command|url" help:"A URL, or a program with its arguments. Put -- before a program that has flags."`

	Env            []string          `short:"e" sep:"none" placeholder:"NAME=VALUE" help:"A variable for the program. Repeatable."`
	Header         []string          `short:"H" sep:"none" placeholder:"NAME:VALUE" help:"A header for the URL. Repeatable."`
	Transport      string            `enum:"stdio,http,sse," default:"" placeholder:"TYPE" help:"stdio, http or sse. Default: whichever works."`
	Prefix         string            `help:"Name its tools mcp__PREFIX__TOOL."`
	Agents         []string          `placeholder:"AGENT" help:"Give its tools only to these agents."`
	AutoApprove    bool              `help:"Allow all of its calls, with no question."`
	Optional       bool              `help:"Let a run go on if it does not start."`
	Timeout        streamio.Duration `placeholder:"5m" help:"How long a call may take."`
	StartupTimeout streamio.Duration `placeholder:"1m" help:"How long it may take to start."`
	ClientID       string            `name:"client-id" placeholder:"ID" help:"An OAuth client that you registered."`
	CallbackPort   int               `placeholder:"PORT" help:"The port of that client's redirect address."`
}

func (c *mcpAdd) Run(p *process, parent *mcpCmd) (err error) {
	server := config.MCPServer{
		Name: c.Name, Type: c.Transport, Args: c.Target[1:], Prefix: c.Prefix, Agents: c.Agents, Optional: c.Optional, AutoApprove: c.AutoApprove,
		Timeout: c.Timeout, StartupTimeout: c.StartupTimeout, ClientID: c.ClientID, CallbackPort: c.CallbackPort,
	}
	if first := c.Target[0]; strings.Contains(first, "://") || c.Transport == "http" || c.Transport == "sse" {
		server.URL = first
	} else {
		server.Command = first
	}
	if server.Env, err = pairs("--env", "=", c.Env); err != nil {
		return err
	}
	if server.Headers, err = pairs("--header", ":", c.Header); err != nil {
		return err
	}
	if err := config.AddMCPServer(parent.options(p), c.Scope, server); err != nil {
		return err
	}
	if _, err := parent.load(p); err != nil { // It may need trust.
		return err
	}
	return p.say("%s is added to the %s settings; blitz mcp get %[1]s tries it.", c.Name, c.Scope)
}

// pairs never quotes an item, which may be a credential.
func pairs(flag, separator string, items []string) (map[string]string, error) {
	table := map[string]string{}
	for _, item := range items {
		name, value, found := strings.Cut(item, separator)
		if name = strings.TrimSpace(name); !found || name == "" || strings.Contains(name, " ") {
			return nil, usageError("%s takes NAME%sVALUE, as in %[1]s 'NAME%[2]s${VARIABLE}'", flag, separator)
		}
		table[name] = strings.TrimSpace(value)
	}
	return table, nil
}

type mcpRemove struct{ serverName }

func (c *mcpRemove) Run(p *process, parent *mcpCmd) error {
	var scope config.Scope
	remove := sync.OnceValue(func() (err error) {
		scope, err = config.RemoveMCPServer(parent.options(p), c.Name)
		return err
	})
	// Its tokens, if it has any, go with it. Settings that do not load must not keep it from going.
	_ = runner.WithMCP(p.ctx, runner.Config{Dir: p.path(parent.Dir), Env: p.env}, func(hub *mcp.Hub) error {
		if remove() != nil || scope == "" {
			return nil
		}
		return hub.Logout(p.ctx, c.Name)
	})
	if err := remove(); err != nil {
		return err
	}
	if scope == "" {
		return parent.withStatus(p, c.Name, func(s mcp.Status) error {
			return usageError("%s comes from %s; remove it there, or run blitz mcp disable %[1]s", c.Name, s.Source)
		})
	}
	return cmp.Or(config.DisableMCPServer(parent.options(p), c.Name, false), p.say("%s is removed from the %s settings.", c.Name, scope))
}

type mcpEnable struct{ serverName }

func (c *mcpEnable) Run(p *process, parent *mcpCmd) error {
	if err := config.DisableMCPServer(parent.options(p), c.Name, false); err != nil {
		return err
	}
	return parent.withStatus(p, c.Name, func(s mcp.Status) error {
		if s.Status == "disabled" {
			return usageError("%s is disabled in %s; enable it there", c.Name, s.Source)
		}
		return p.say("%s is enabled.", c.Name)
	})
}

type mcpDisable struct{ serverName }

func (c *mcpDisable) Run(p *process, parent *mcpCmd) error {
	return parent.withStatus(p, c.Name, func(mcp.Status) error {
		if err := config.DisableMCPServer(parent.options(p), c.Name, true); err != nil {
			return err
		}
		return p.say("%s is disabled.", c.Name)
	})
}
