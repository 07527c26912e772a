package main

import (
	"fmt"

	"github.com/blitz-runner/blitz/runner/feature/guard"
)

type rulesCmd struct {
	settingsFlags

	List rulesListCmd `cmd:"" default:"withargs" help:"List the checked rules in the order in which they run."`
	Try  rulesTryCmd  `cmd:"" help:"Check a sample prompt or answer. Exit 4 if it would be blocked."`
}

type rulesListCmd struct{}

func (rulesListCmd) Run(p *process, parent *rulesCmd) error {
	return parent.withTrial(p, "", func(trial *guard.Trial) error {
		if len(trial.Rules) == 0 && !parent.JSON {
			fmt.Fprintln(p.stderr, "No rule is checked here; one is when its file has the key when.")
		}
		return parent.printChecks(p, trial.Rules.List())
	})
}

type rulesTryCmd struct {
	sampleFlags
	When   guard.Stage `enum:"before_agent,after_agent" required:"" help:"before_agent for a prompt, after_agent for an answer."`
	Prompt string      `placeholder:"TEXT" help:"The prompt that the answer is to."`
	Agent  string      `placeholder:"NAME" help:"Use this agent's rules. Default: coder."`
}

func (c *rulesTryCmd) Run(p *process, parent *rulesCmd) error {
	text, err := c.read(p)
	if err != nil {
		return err
	}
	return parent.try(p, c.Model, guard.Sample{Stage: c.When, Text: text, Prompt: c.Prompt}, c.Agent)
}
