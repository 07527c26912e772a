package main

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/ci/batch"
	"github.com/blitz-runner/blitz/ci/eval"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/streamio"
)

const maxCommits = 1000

type evalCmd struct {
	Models      []string          `group:"Eval" name:"model" short:"m" sep:"none" placeholder:"MODEL[+MODEL]" help:"A model to measure, or a ladder such as haiku+sonnet. Repeatable. Default: as for exec."`
	Commits     int               `group:"Eval" default:"30" help:"Try this many of the latest commits that changed both code and tests."`
	Ref         string            `group:"Eval" default:"HEAD" help:"Take the history of this commit, branch or tag."`
	TaskTimeout streamio.Duration `group:"Eval" default:"30m" help:"Stop an attempt, or a run of the tests, after this long."`
	JSON        bool              `group:"Eval" name:"json" help:"Write the report as JSON."`

	Jobs   int         `group:"Batch" short:"j" default:"4" help:"Run this many tests or attempts at once."`
	Output string      `group:"Batch" short:"o" placeholder:"FILE" help:"Add each attempt's result to this file, and go on from it. Patches go to NAME.patches."`
	Shard  batch.Shard `group:"Batch" placeholder:"I/N" help:"Take only this part of the commits, from 1/N to N/N. Each part has its own cap."`

	runFlags `embed:""`
}

func (*evalCmd) Help() string {
	return `A task is a commit whose tests fail on its parent and pass on itself. The agent gets the parent and the
commit's message, and those tests judge its work. --verify says how to run them.
--max-cost-usd and --timeout cover the whole measurement, and --max-turns each attempt.

	blitz eval --setup 'npm ci' --verify 'npm test' -m haiku -m haiku+sonnet --max-cost-usd 20 -o eval.jsonl`
}

// declare leaves out --model, which is repeatable here, the schema of an answer that
// nobody reads, and the flags that would open a way to the fix.
func (c *evalCmd) declare(command string) {
	c.declareAs(command, "batch", "model", "json-schema", "add-dir", "allow-network", "trust-project")
}

func (c *evalCmd) check(run runner.Config) error {
	switch {
	case len(run.Verify) == 0 || slices.ContainsFunc(run.Verify, func(command string) bool { return strings.TrimSpace(command) == "" }):
		return usageError("eval needs the command that runs the tests, such as --verify 'make test'")
	case c.Jobs < 1 || c.Jobs > maxJobs:
		return usageError("--jobs must be from 1 to %d, not %d; for more, use --shard", maxJobs, c.Jobs)
	case c.Commits < 1 || c.Commits > maxCommits:
		return usageError("--commits must be from 1 to %d, not %d; for older ones, use --ref", maxCommits, c.Commits)
	case c.TaskTimeout <= 0:
		return usageError("--task-timeout must be above zero; leave it out for the default")
	case c.Output == "-":
		return usageError("--output needs a file, since the report goes to stdout; --json has each attempt's outcome")
	}
	return nil
}

// ladders gives each --model the rungs of --escalate-to.
func (c *evalCmd) ladders(escalateTo []string) (ladders [][]string, err error) {
	if len(c.Models) == 0 {
		return [][]string{append([]string{""}, escalateTo...)}, nil
	}
	for _, name := range c.Models {
		models := strings.Split(name, eval.LadderSeparator)
		if slices.Contains(models, "") || strings.Contains(name, ",") {
			return nil, usageError("--model %q names no model or ladder; repeat the flag to compare models, and write a ladder as CHEAP+STRONG", name)
		}
		ladders = append(ladders, append(models, escalateTo...))
	}
	return ladders, nil
}

func (c *evalCmd) Run(p *process) error {
	run, err := c.config(p)
	if err != nil {
		return err
	}
	if err := c.check(run); err != nil {
		return err
	}
	ladders, err := c.ladders(run.EscalateTo)
	if err != nil {
		return err
	}
	run.EscalateTo = nil
	if len(run.AllowHosts)+len(run.MCPServers) > 0 {
		p.warn("the agent may find the fixes through --allow-host or --mcp-config; what --setup downloads needs neither")
	}
	ctx, clock := limits.WithTimeout(p.ctx, run.Timeout, "raise --timeout, which covers the whole measurement")
	defer clock.Stop()
	run.Timeout = 0

	_, out := openOutput(ctx, p, "stream-json")
	view := evalView{newBatchView(out.stderr, textout.Detect(p.env, p.stdout, p.stderr).Live)}
	config := eval.Config{
		Run: run, Ladders: ladders, Commits: c.Commits, Ref: c.Ref, TaskTimeout: time.Duration(c.TaskTimeout),
		Shard: c.Shard, Jobs: c.Jobs, Output: p.optionalPath(c.Output), Watcher: view,
	}
	if c.Output != "" {
		config.Patches = strings.TrimSuffix(config.Output, filepath.Ext(config.Output)) + ".patches"
	}
	report, err := eval.Run(ctx, config)
	view.clear()
	_ = out.stderr.Flush() // Progress is not worth an exit code.
	if err != nil {
		return err
	}
	return c.finish(p, report)
}

func (c *evalCmd) finish(p *process, report *eval.Report) (err error) {
	if c.JSON {
		err = p.printJSON(report)
	} else if len(report.Commits) > 0 {
		err = printEvalReport(p, report)
	}
	switch signal := context.Cause(p.ctx); {
	case err != nil:
		return err
	case len(report.Commits) == 0 && c.Shard.Count > 1:
		p.warn("this shard has no tasks")
	case len(report.Commits) == 0:
		return errors.New("none of the commits is a task, for the reasons above; install what the tests need with --setup, or raise --commits")
	case signal != nil && report.ExitCode != 0:
		return exitStatus(streamio.NewResult(signal).ExitCode)
	}
	return exitStatus(report.ExitCode)
}
