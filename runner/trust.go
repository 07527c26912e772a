package runner

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/blitz-runner/blitz/runner/config"
	"github.com/blitz-runner/blitz/runner/guard"
	"github.com/blitz-runner/blitz/runner/hook"
	"github.com/blitz-runner/blitz/runner/markdown"
	"github.com/blitz-runner/blitz/runner/mcp"
	"github.com/blitz-runner/blitz/runner/pathpolicy"
	"github.com/blitz-runner/blitz/runner/prompts"
	"github.com/blitz-runner/blitz/runner/workflow"
)

// SettingsOptions says how a run loads its settings, so that whatever shows or
// records trust covers the same files.
func SettingsOptions(run Config) config.Options {
	return config.Options{Env: run.Env, Dir: run.Dir, Project: run.Project, ProjectDir: run.ProjectDir, TrustProject: run.TrustProject, Runnable: run.runnable}
}

// runnable names the project's files that run code or loosen policy.
func (c Config) runnable(asked config.Settings, project fs.FS) []string {
	many := project
	if c.Project == nil { // The same files, at a third of the system calls.
		many = markdown.Disk(pathpolicy.Resolve(cmp.Or(c.ProjectDir, c.Dir)))
	}
	return slices.Concat(
		prompts.NeedTrust(many),
		workflow.NeedTrust(many),
		mcp.Runnable(asked, project),
		hook.Scripts(asked.Hooks, pathpolicy.Resolve(c.Dir), project),
		guard.Loosening(many),
	)
}
