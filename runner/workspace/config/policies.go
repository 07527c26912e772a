package config

import (
	"cmp"
	"context"
	"slices"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/secret/fixture"
	"github.com/blitz-runner/blitz/streamio"
)

// A Run is what one run adds to the settings' policy.
type Run struct {
	// AddDirs are further writable roots, as absolute paths.
	AddDirs              []string
	Mode                 string
	Allow, Deny          []string
	BlockedPaths, Expose []string
	// Tools are the names that a rule may use; see [permission.Config].
	Tools []string
	// Temp is the commands' temporary folder, and Checks are the commands that verify a turn.
	Temp   string
	Checks []string
	// Context, if set, ends with the run.
	Context context.Context
}

// Policies makes a run's policies from the settings and its flags. Its errors
// are usage errors.
func (l *Loaded) Policies(run Run) (*pathpolicy.Policy, *permission.Policy, error) {
	roots := []string{l.workspace}
	home := l.options.Env.Home()
	for _, dir := range run.AddDirs {
		roots = append(roots, pathpolicy.Resolve(dir))
	}
	mode, modeErr := permission.ParseMode(cmp.Or(run.Mode, string(l.PermissionMode)))
	paths, err := pathpolicy.New(pathpolicy.Config{
		Home: home, BlitzHome: l.options.Env.BlitzHome(), Roots: roots, Protected: l.Trust.Files,
		Blocked: slices.Concat(l.Sandbox.BlockedPaths, run.BlockedPaths, l.credentialFiles()), Exposed: slices.Concat(l.Sandbox.Expose, run.Expose),
		Sealed: l.Bounds.sealed(), Policies: l.Bounds.Files(), Fixtures: fixture.New(l.options.Env),
	})
	if err = cmp.Or(modeErr, err); err != nil {
		return nil, nil, &streamio.Failure{Status: streamio.UsageError, Err: err}
	}
	// Only the sandbox gives commands a temporary folder. A caller that starts no run gets a stand-in.
	temp := ""
	if l.Sandbox.Shell == "on" {
		temp = cmp.Or(run.Temp, "/tmp/blitz-run")
	}
	rules, err := permission.New(permission.Config{
		Temp: temp, Checks: run.Checks, Env: l.options.Env, Context: run.Context,
		Mode: mode, Roots: roots, Home: home, Paths: paths, Tools: run.Tools, OnlyCommands: l.onlyCommands(),
		Allowlists: l.Bounds.allowlists(), Bound: l.Bounds.Mode,
		Rules: slices.Concat(permission.Entries(permission.Deny, "--deny", run.Deny...), permission.Entries(permission.Allow, "--allow", run.Allow...), l.Rules),
	})
	if err != nil {
		return nil, nil, &streamio.Failure{Status: streamio.UsageError, Err: err}
	}
	return paths, rules, nil
}
