package main

import (
	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/gitlab"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
)

type ciCmd struct {
	GitLab gitlabCmd `cmd:"" name:"gitlab" help:"Handle a merge request, a webhook or a fixed prompt. BLITZ_ variables set the options."`
}

type gitlabCmd struct{}

func (gitlabCmd) Run(p *process) error { return gitlab.Run(p.ctx, p.inPipeline()) }

// inPipeline shows the session in a log that obeys both escape sequences and a runner's commands.
func (p *process) inPipeline() ci.Process {
	progress := textout.New(p.stdout, p.stderr, textout.Options{Terminal: true, CILog: true})
	return ci.Process{Env: p.env, Dir: p.dir, Version: p.version, Log: p.stdout, Progress: progress}
}
