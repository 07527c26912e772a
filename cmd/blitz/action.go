package main

import (
	"github.com/blitz-runner/blitz/action"
	"github.com/blitz-runner/blitz/cmd/blitz/textout"
	"github.com/blitz-runner/blitz/streamio"
)

// actionCmd has no flags: the workflow's inputs arrive as variables.
type actionCmd struct{}

func (actionCmd) Run(p *process) error {
	return action.Run(p.ctx, action.Config{Env: p.env, Dir: p.dir, Version: p.version, Log: p.stdout, Progress: p.pipelineLog()})
}

// pipelineLog shows a session in a log whose runner obeys commands that it finds there.
func (p *process) pipelineLog() streamio.Sink {
	return textout.New(p.stdout, p.stderr, textout.Options{Terminal: true, CILog: true})
}
