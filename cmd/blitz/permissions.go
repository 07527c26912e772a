package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

type permissionsCmd struct {
	settingsFlags

	List    permissionsList    `cmd:"" default:"1" help:"List the mode and the rules, with their sources."`
	Add     permissionsAdd     `cmd:"" help:"Write a rule to a settings file."`
	Remove  permissionsRemove  `cmd:"" help:"Take a rule out of the saved approvals or a settings file."`
	Explain permissionsExplain `cmd:"" help:"Say what would happen to a call, and why."`
}

func (c *permissionsCmd) policy(p *process, run config.Run) (*permission.Policy, error) {
	loaded, err := c.load(p)
	if err != nil {
		return nil, err
	}
	run.Tools = runner.ToolNames()
	_, policy, err := loaded.Policies(run)
	return policy, err
}

type permissionsList struct{}

func (permissionsList) Run(p *process, parent *permissionsCmd) error {
	policy, err := parent.policy(p, config.Run{})
	if err != nil {
		return err
	}
	if parent.JSON {
		return p.printJSON(struct {
			Mode  permission.Mode    `json:"mode"`
			Rules []permission.Entry `json:"rules"`
			Only  []permission.Entry `json:"only_commands,omitempty"`
		}{policy.Mode(), policy.Rules(), policy.OnlyCommands()})
	}
	return p.printTable(func(table io.Writer) {
		fmt.Fprintf(table, "mode\t%s\n", policy.Mode())
		for _, rule := range policy.Rules() {
			fmt.Fprintf(table, "%s\t%s\t%s\n", rule.Outcome, inert(rule.Text), inert(rule.Source))
		}
		for _, rule := range policy.OnlyCommands() {
			fmt.Fprintf(table, "only\t%s\t%s\n", inert(rule.Text), inert(rule.Source))
		}
	})
}

type permissionsAdd struct {
	scopeFlag
	Outcome permission.Outcome `arg:"" enum:"allow,ask,deny" help:"allow, ask or deny."`
	Rule    string             `arg:"" help:"A rule, such as 'shell(go test *)'."`
}

func (c *permissionsAdd) Run(p *process, parent *permissionsCmd) error {
	if err := config.AddRule(parent.options(p), c.Scope, c.Outcome, c.Rule, runner.ToolNames()); err != nil {
		return err
	}
	return permissionsList{}.Run(p, parent)
}

type permissionsRemove struct {
	Rule string `arg:"" help:"The rule, as the list spells it."`
}

func (c *permissionsRemove) Run(p *process, parent *permissionsCmd) error {
	removed, err := config.RemoveRule(parent.options(p), c.Rule)
	if err != nil {
		return err
	}
	if parent.JSON {
		return p.printJSON(removed)
	}
	return p.say("Removed the %s rule %s (%s).", removed.Outcome, removed.Text, removed.Source)
}

type permissionsExplain struct {
	Call           []string `arg:"" help:"A quoted command; or read, write or delete and a path; web and a host; mcp and SERVER:TOOL."`
	PermissionMode string   `placeholder:"MODE" help:"In this mode."`
	Allow          []string `sep:"none" placeholder:"RULE" help:"With this allow rule. Repeatable."`
	Deny           []string `sep:"none" placeholder:"RULE" help:"With this deny rule. Repeatable."`
}

func (c *permissionsExplain) Run(p *process, parent *permissionsCmd) error {
	policy, err := parent.policy(p, config.Run{Mode: c.PermissionMode, Allow: c.Allow, Deny: c.Deny})
	if err != nil {
		return err
	}
	effect, err := policy.Example(c.Call)
	if err != nil {
		return usageError("%w", err)
	}
	verdict := policy.Decide(effect)
	if parent.JSON {
		return p.printJSON(verdict)
	}
	text := fmt.Sprintf("%s: %s\n", verdict.Outcome, verdict.Reason)
	if verdict.Outcome == permission.Ask && len(verdict.Rules) > 0 {
		text += "Approving it for the session would allow " + strings.Join(verdict.Rules, ", ") + "\n"
	}
	if verdict.Remedy != "" {
		text += "To allow it: " + verdict.Remedy + "\n"
	}
	_, err = io.WriteString(p.stdout, inert(text))
	return err
}
