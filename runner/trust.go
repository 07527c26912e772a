package runner

import (
	"io/fs"
	"slices"

	"github.com/blitz-runner/blitz/runner/config"
	"github.com/blitz-runner/blitz/runner/prompts"
)

// SettingsOptions says how a run loads its settings, so that whatever shows or
// records trust covers the same files.
func SettingsOptions(run Config) config.Options {
	return config.Options{Env: run.Env, Dir: run.Dir, Project: run.Project, ProjectDir: run.ProjectDir, TrustProject: run.TrustProject, Runnable: runnable}
}

// runnable names the project's files that run code or loosen policy.
func runnable(_ config.Settings, project fs.FS) []string {
	return slices.Concat(
		prompts.NeedTrust(project),
	)
}
