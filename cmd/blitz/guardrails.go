package main

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/guard"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/streamio"
)

type guardrailsCmd struct {
	settingsFlags

	List guardrailsListCmd `cmd:"" default:"withargs" help:"List the guardrails."`
	Try  guardrailsTryCmd  `cmd:"" help:"Check a sample. Exit 4 if it would be blocked."`
}

type guardrailsListCmd struct{}

func (guardrailsListCmd) Run(p *process, parent *guardrailsCmd) error {
	return parent.withTrial(p, "", func(trial *guard.Trial) error { return parent.printChecks(p, trial.Guardrails.List()) })
}

type guardrailsTryCmd struct {
	sampleFlags
	Stage guard.Stage `enum:"input,action,tool_result,output" required:"" help:"What the sample is: input, action, tool_result or output."`
	Tool  string      `placeholder:"NAME" help:"The tool. Default: run_shell_command for an action, whose sample is the command, and web_fetch for a result. Any other action's sample is its JSON arguments."`
}

func (c *guardrailsTryCmd) Run(p *process, parent *guardrailsCmd) error {
	text, err := c.read(p)
	if err != nil {
		return err
	}
	sample := guard.Sample{Stage: c.Stage, Text: text}
	switch c.Stage {
	case guard.ToolResult:
		sample.Effect.Tool = cmp.Or(c.Tool, "web_fetch")
	case guard.Call:
		sample.Text, sample.Effect = describeCall(cmp.Or(c.Tool, "run_shell_command"), text)
	}
	return parent.try(p, c.Model, sample, "")
}

// describeCall stands in for the tool, which a sample is never given to.
func describeCall(tool, text string) (args string, effect permission.Effect) {
	var given struct {
		Command string `json:"command"`
		URL     string `json:"url,omitempty"`
	}
	if json.Unmarshal([]byte(text), &given) != nil && tool == "run_shell_command" {
		given.Command = text
		encoded, _ := json.Marshal(given) // Text always encodes.
		text = string(encoded)
	}
	effect = permission.Effect{Tool: tool, Command: given.Command}
	if address, err := url.Parse(given.URL); err == nil {
		effect.Host = address.Host
	}
	return text, effect
}

// sampleFlags give a sample, and the model that judges it.
type sampleFlags struct {
	Sample []string `arg:"" optional:"" help:"The text to check. Default: stdin."`
	Model  string   `short:"m" placeholder:"PROVIDER/MODEL" help:"Judge as a run with this model would."`
}

func (f *sampleFlags) read(p *process) (text string, err error) {
	if text = strings.Join(withoutDash(f.Sample), " "); text == "" && !isTerminal(p.stdin) {
		text, err = withStdin(p.ctx, "", p.stdin, len(f.Sample) > 0)
	}
	if err == nil && strings.TrimSpace(text) == "" {
		err = usageError("there is no sample; give it as an argument, or on stdin")
	}
	return text, err
}

func (f settingsFlags) withTrial(p *process, model string, use func(*guard.Trial) error) error {
	inspection, err := runner.Inspect(p.ctx, runner.Config{Dir: p.path(f.Dir), StartDir: p.dir, Env: p.env, TrustProject: f.TrustProject, Model: model})
	if err != nil {
		return err
	}
	defer inspection.Close()
	trial, err := inspection.Trial()
	if err != nil {
		return err
	}
	for _, warning := range trial.Warnings {
		p.warn(warning)
	}
	return use(trial)
}

func (f settingsFlags) printChecks(p *process, listings []guard.Listing) error {
	if f.JSON {
		return p.printJSON(listings)
	}
	return p.printTable(func(table io.Writer) {
		for _, l := range listings {
			if !l.Enabled {
				l.Action = "off"
			}
			checks := inert(prose.OneLine(l.Checks))
			if start := prose.Clip(checks, 400); start != checks {
				checks = start + "… (--json has it all)"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s (%s)\n", inert(l.Name), l.Stage, l.Action, checks, inert(strings.Join(l.Sources, ", ")))
		}
	})
}

// try prints what each check makes of a sample, and exits as a turn would.
func (f settingsFlags) try(p *process, model string, sample guard.Sample, agent string) error {
	return f.withTrial(p, model, func(trial *guard.Trial) error {
		findings, cost, err := trial.Try(p.ctx, sample, agent)
		if err != nil {
			return err
		}
		_, blocked := findings.Blocking()
		if f.JSON {
			err = p.printJSON(map[string]any{"blocked": blocked, "findings": append(guard.Findings{}, findings...), "cost_usd": cost})
		} else {
			err = p.printTable(func(table io.Writer) {
				for _, finding := range findings {
					fmt.Fprintf(table, "%s\t%s\t%s\n", finding.Action, inert(finding.Name), inert(finding.Reason))
				}
				if len(findings) == 0 {
					fmt.Fprintf(table, "Nothing checks this at the stage %s.\n", sample.Stage)
				}
			})
		}
		if err == nil && blocked {
			return exitStatus(streamio.Blocked.ExitCode())
		}
		return err
	})
}
