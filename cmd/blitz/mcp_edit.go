package main

import (
	"cmp"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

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
	_ = withHub(p, runner.Config{Dir: p.path(parent.Dir), Env: p.env}, func(hub *mcp.Hub) error {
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
