package main

import "github.com/blitz-runner/blitz/action"

// actionCmd has no flags: the workflow's inputs arrive as variables.
type actionCmd struct{}

func (actionCmd) Run(p *process) error { return action.Run(p.ctx, p.inPipeline()) }
