package main

import "github.com/blitz-runner/blitz/ci/gitlab"

type ciCmd struct {
	GitLab gitlabCmd `cmd:"" name:"gitlab" help:"Handle a merge request, a webhook or a fixed prompt. BLITZ_ variables set the options."`
}

type gitlabCmd struct{}

func (gitlabCmd) Run(p *process) error {
	return gitlab.Run(p.ctx, gitlab.Config{Env: p.env, Dir: p.dir, Version: p.version, Log: p.stdout, Progress: p.pipelineLog()})
}
