package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/kit/prose"
)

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
	return withHub(p, run, use)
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
					cells[i] = inert(prose.OneLine(cell))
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
		calls := "need approval or a rule"
		if s.AutoApprove {
			calls = "are all allowed, by auto_approve"
		}
		var text strings.Builder
		for _, row := range [][2]string{
			{"Name", s.Name}, {"Source", s.Source}, {"Type", s.Transport}, {"Server", s.Target()}, {"Given", strings.Join(pairs, " ")},
			{"Agents", strings.Join(s.Agents, " ")}, {"Tools", strings.Join(s.Tools, " ")}, {"Prompts", strings.Join(s.Prompts, " ")},
			{"Calls", calls}, {"Status", s.Health()},
		} {
			if row[1] != "" {
				fmt.Fprintf(&text, "%-8s %s\n", row[0], row[1])
			}
		}
		return cmp.Or(p.say("%s", strings.TrimSpace(text.String())), healthy(s))
	})
}

// withHub opens the servers that a run would have, and starts none of them.
func withHub(p *process, run runner.Config, use func(*mcp.Hub) error) error {
	inspection, err := runner.Inspect(p.ctx, run)
	if err != nil {
		return err
	}
	defer inspection.Close()
	return use(mcp.Of(inspection.Workspace))
}
