package main

import (
	"fmt"
	"os"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/instructions"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

type initCmd struct {
	Project initProjectCmd `cmd:"" default:"withargs" help:"Set up one file of instructions that every coding agent reads. This is the default."`

	pipelineCmds `embed:""`
}

func (c *initCmd) declare(command string) { c.Project.declare(command) }

type initProjectCmd struct {
	Git     bool `help:"Make the folder a git repository, with a .gitignore, without asking."`
	NoAgent bool `help:"Only create the files; do not have the agent write the instructions."`

	runFlags `embed:""`
}

func (c *initProjectCmd) Run(p *process) error {
	config, err := c.config(p)
	if err == nil && !c.NoAgent {
		err = runner.Check(config)
	}
	if err != nil {
		return err
	}
	if err := c.makeRepository(p, config.Dir); err != nil {
		return err
	}
	done, err := instructions.SetUp(config.Dir)
	for _, line := range done {
		fmt.Fprintln(p.stderr, line)
	}
	if err != nil || c.NoAgent {
		return err
	}
	agent := execCmd{Prompt: "/init", InputFormat: "text", runFlags: c.runFlags}
	agent.amend = func(run *runner.Config) {
		run.Allow = append(run.Allow, "write("+instructions.Shared+")")
		if run.PermissionMode == "" { // A command that is refused should not end the run.
			run.PermissionMode = "dont-ask"
		}
	}
	quiet := *p
	if quiet.stdin, err = os.Open(os.DevNull); err != nil {
		return err
	}
	defer quiet.stdin.Close()
	return agent.Run(&quiet)
}

func (c *initProjectCmd) makeRepository(p *process, dir string) error {
	if _, err := git.Find(dir); err == nil {
		return nil
	}
	if !c.Git && (!isTerminal(p.stdin) || confirm(p, "Make this folder a git repository?") != nil) {
		fmt.Fprintln(p.stderr, "This is not a git repository; --git makes it one.")
		return p.ctx.Err()
	}
	if _, err := git.Init(dir); err != nil {
		return err
	}
	fmt.Fprintln(p.stderr, "Created a git repository and its .gitignore.")
	return instructions.Ignore(dir)
}
