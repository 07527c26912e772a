package workspace

import (
	"context"
	"io/fs"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

// Options say which workspace to open, and under what policy. Those that are not
// described here are runner.Config's fields of the same names.
type Options struct {
	Dir     string
	AddDirs []string
	Env     env.List
	Secrets []string

	CommandEnv []string

	Project      fs.FS
	ProjectDir   string
	TrustProject bool
	ClaudeHome   string

	NoClaudeLocal bool

	PermissionMode string
	Allow          []string
	Deny           []string
	Rules          []permission.Entry
	NoStoredAllows bool
	Verify         []string

	AllowNetwork bool
	AllowHosts   []string
	PassEnv      []string
	Expose       []string
	BlockedPaths []string

	// The limits are here only to be held against the policy.
	MaxCostUSD float64
	MaxTurns   int
	Timeout    time.Duration

	PatchFile string
	ForCommit bool
	Unshared  bool
	Prepared

	// Tools names every tool that a rule may name.
	Tools []string
	// Spelling is how errors name an option.
	Spelling option.Spelling
	// Declared are the settings that features and options add.
	Declared []config.Declaration
	// NeedTrust, if set, names further files of the project that need trust.
	NeedTrust func(o Options, asked config.Settings, project fs.FS) []string
	// WritableBefore are the folders that the agent could write to in the run's other workspaces.
	WritableBefore []string
	// Masker, if set, is that of the run, which has opened a workspace before.
	Masker *secret.Masker
	// Context, if set, ends with the run.
	Context context.Context
	// Notice, if set, is told what the user should know, from any goroutine.
	Notice func(code, text string)
}

// Prepared is what was done for a run before its workspace is opened.
type Prepared struct {
	// Temp, if set, is a temporary folder that its maker removes, and Exported
	// are the variables of a setup that has run in it.
	Temp     string
	Exported []string
	// Scratch is set in a worktree that is deleted after the run.
	Scratch *Scratch
	// SealedHome is described at runner.Config.Sealed.
	SealedHome string
	// Among is described at runner.Config.Among.
	Among string
}

// Settings says how the settings are loaded, so that whatever shows or records
// trust covers the same files as a run.
func (o Options) Settings() config.Options {
	settings := config.Options{Env: o.Env, Dir: o.Dir, Project: o.Project, ProjectDir: o.ProjectDir, TrustProject: o.TrustProject, Declared: o.Declared}
	settings.NoClaudeLocal = o.NoClaudeLocal
	settings.Spelling = o.Spelling
	if o.NeedTrust != nil {
		settings.Runnable = func(asked config.Settings, project fs.FS) []string { return o.NeedTrust(o, asked, project) }
	}
	return settings
}

// Elsewhere returns the options for another workspace. Nothing that was granted
// for this one comes along: no trust, added folder or exposed file.
func (o Options) Elsewhere(dir string) Options {
	o.Dir = dir
	o.Project = nil
	o.ProjectDir = ""
	o.TrustProject = false
	o.AddDirs = nil
	o.Expose = nil
	o.CommandEnv = nil
	return o
}
