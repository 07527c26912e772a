package main

import (
	"slices"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// programEnv is the environment for an editor or a browser. Its PATH has no folder
// of the project at dir, where an agent may have put a program.
func (p *process) programEnv(dir string) env.List {
	home := pathpolicy.Resolve(p.env.Home())
	projects := []string{pathpolicy.Resolve(p.path(dir))}
	if repo, err := git.Find(projects[0]); err == nil {
		projects = append(projects, repo.WorkTree)
	}
	// The home folder is where the user happens to stand, and no project.
	return p.env.Guarded(slices.DeleteFunc(projects, func(project string) bool { return pathpolicy.Within(project, home) })...)
}
