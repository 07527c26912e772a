// Package workspace is all that is tied to one folder that an agent works in: its
// settings, rules, secrets, files, sandbox and checkpoints.
//
// Its policy is read once, so no file that changes later can loosen it; a session
// that moves opens another. Opening one starts no process and needs no model.
package workspace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/kit/stale"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/audit"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/secret/masking"
	"github.com/blitz-runner/blitz/runner/workspace/secret/withheld"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// A Workspace's fields never change once it is open.
type Workspace struct {
	// Dir is the workspace and Home is BLITZ_HOME.
	Dir  string
	Home string
	// Temp is the run's private folder. It is made when first needed.
	Temp string
	// Options are those it was opened with. Their Env has what the user's settings add.
	Options  Options
	Settings *config.Loaded

	Paths  *pathpolicy.Policy
	Files  *safefs.FS
	Policy *permission.Policy

	Sandbox *sandbox.Sandbox
	// Protections says what confines commands.
	Protections streamio.Sandbox

	Masker  *secret.Masker
	Secrets *masking.Secrets
	Changes *changes.Tracker
	Notice  func(code, text string)
	// Scope is closed just before the sandbox, so that servers can end in their own way.
	Scope scope.Scope

	audit    *audit.Log
	withheld *withheld.Variables
	// exposed are the files that the user has opened.
	exposed []string
	// setupDone are the setup commands that have run here.
	setupDone []string
	// isolated says that this is a sub-agent's worktree, whose branch is its checkpoint.
	isolated bool
}

// Open reads a workspace's settings and policy. Its errors are usage errors.
func Open(options Options) (*Workspace, error) {
	w, err := open(options)
	return w, streamio.AsUsageError(err)
}

func open(options Options) (*Workspace, error) {
	home := options.Env.BlitzHome()
	switch {
	case home == "":
		return nil, errors.New("neither HOME nor BLITZ_HOME is set; set BLITZ_HOME to a folder for Blitz's settings and state")
	case !filepath.IsAbs(options.Dir):
		return nil, fmt.Errorf("the workspace %q is not an absolute path", options.Dir)
	case !IsFolder(options.Dir):
		return nil, fmt.Errorf("the workspace %q is not a folder; check --dir", options.Dir)
	}
	w := &Workspace{Dir: pathpolicy.Resolve(options.Dir), Home: home, Temp: options.Temp, Options: options, Notice: options.Notice}
	if w.Temp == "" {
		w.Temp = NewTempDir(options.Env)
	}
	if w.Notice == nil {
		w.Notice = func(string, string) {}
	}
	for _, step := range []func() error{w.loadSettings, w.checkBounds, w.loadPolicy, w.learnExposed, w.openSandbox, w.openFiles} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// NewTempDir names a private folder, and does not make it.
func NewTempDir(environ env.List) string {
	return filepath.Join(sandbox.TempDir(environ), "blitz-"+rand.Text()[:12])
}

// IsFolder reports whether a path could be a workspace.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// SettingsOptions says how this workspace's settings were loaded.
func (w *Workspace) SettingsOptions() config.Options {
	options := w.Options
	options.Dir = w.Dir
	return options.Settings()
}

func (w *Workspace) loadSettings() (err error) {
	if w.Settings, err = config.Load(w.SettingsOptions()); err != nil {
		return err
	}
	if w.Options.SealedHome != "" {
		w.Settings.Sandbox.AllowNetwork = false
		w.Settings.Sandbox.AllowHosts = nil
		w.Settings.Sandbox.ShellWritablePaths = nil
	}
	environ, err := w.Settings.Environ()
	if err != nil {
		return err
	}
	// What the user's settings add to the environment is taken once a run.
	if w.Options.Masker == nil {
		w.Options.Masker = secret.NewMasker(w.Options.Env, w.Options.Secrets)
		if !slices.Equal(environ, w.Options.Env) {
			w.Options.Env = environ
			w.Options.Masker.AddVariables(environ)
		}
	}
	w.Masker = w.Options.Masker
	for _, value := range w.Settings.Secrets() {
		w.Masker.Add("SETTING", value)
	}
	if w.Settings.Audit.Enabled {
		w.audit = audit.New(w.Home, w.Masker, stale.Days(w.Settings.Audit.MaxAgeDays))
	}
	return nil
}

func (w *Workspace) loadPolicy() (err error) {
	o := w.Options
	w.Paths, w.Policy, err = w.Settings.Policies(config.Run{
		AddDirs:      o.AddDirs,
		Mode:         o.PermissionMode,
		Allow:        o.Allow,
		Deny:         o.Deny,
		BlockedPaths: o.BlockedPaths,
		Expose:       o.Expose,
		Tools:        o.Tools,
		Temp:         w.Temp,
		Checks:       o.Verify,
		Context:      o.Context,
	})
	if err != nil {
		return err
	}
	if o.NoStoredAllows {
		for _, rule := range w.Policy.Rules() {
			if rule.Outcome == permission.Allow && rule.Source != "--allow" {
				w.Policy.Remove(rule.Text, rule.Source)
			}
		}
	}
	return w.Policy.Add(o.Rules...)
}

// roots are the workspace and the added folders.
func (w *Workspace) roots() []string {
	roots := []string{w.Dir}
	for _, added := range w.Options.AddDirs {
		roots = append(roots, pathpolicy.Resolve(added))
	}
	return roots
}

func (w *Workspace) openFiles() (err error) {
	roots := w.roots()
	w.Files, err = safefs.Open(safefs.Config{Dir: w.Dir, AddDirs: roots[1:], ReadOnly: []string{w.Temp}, Blocked: w.Paths.Blocked, IsUserSettings: w.Paths.IsUserSettings, IsSealed: w.Paths.Sealed, Spelling: w.Options.Spelling})
	if err != nil {
		return err
	}
	w.Changes = &changes.Tracker{
		Dir:       w.Dir,
		Notice:    w.Notice,
		Busy:      w.Sandbox.Busy,
		Unshared:  w.Options.Unshared,
		ForPatch:  w.Options.PatchFile != "",
		ForCommit: w.Options.ForCommit,
		Store: checkpoint.Open(checkpoint.Config{
			Roots:    roots,
			Home:     w.Home,
			Env:      w.Options.Env,
			Blocked:  w.Paths.Blocked,
			MaxBytes: megabytes(w.Settings.Checkpoints.MaxSizeMB),
			MaxAge:   stale.Days(w.Settings.Checkpoints.MaxAgeDays),
		}),
	}
	w.Secrets = masking.New(w.Masker, w.Files, w.Paths)
	w.withheld = &withheld.Variables{
		Env:      w.Options.Env,
		Passed:   w.Passed(),
		Dir:      w.Dir,
		Files:    w.Secrets.BlockedFiles,
		Sandbox:  w.Sandbox,
		Spelling: w.Options.Spelling,
		Notice:   func(text string) { w.Notice("sandbox", text) },
	}
	return nil
}

// megabytes converts a setting to bytes, short of overflow.
func megabytes(count int64) int64 { return min(count, 1<<40) << 20 }

// Enter ties the workspace to the session that works in it.
func (w *Workspace) Enter(log *transcript.Log) {
	w.Changes.Log = log
	// A grant that no longer parses, such as one for a tool that is gone, only asks again.
	for _, rule := range log.State().Grants {
		_ = w.Policy.Add(permission.Entries(permission.Allow, "session", rule)...)
	}
}

// Blocked reports whether a path is closed to every tool and command.
func (w *Workspace) Blocked(abs string) bool {
	_, blocked := w.Paths.Blocked(abs)
	return blocked
}

// Closed reports whether the agent may not read a path, be it blocked or under a rule.
func (w *Workspace) Closed(abs string) bool { return w.Blocked(abs) || w.Policy.Hidden(abs) }

// Writable lists the folders where the agent could put a program.
func (w *Workspace) Writable() []string {
	dirs := append([]string{w.Dir, w.Options.Dir}, w.Options.WritableBefore...)
	for _, dir := range slices.Concat(w.Options.AddDirs, w.Settings.Sandbox.ShellWritablePaths) {
		dirs = append(dirs, dir, pathpolicy.Resolve(dir))
	}
	return dirs
}

// Audit writes to the audit log, if that is on.
func (w *Workspace) Audit(entry audit.Entry) error {
	if w.audit == nil {
		return nil
	}
	entry.Workspace = w.Dir
	return w.audit.Write(entry)
}

// Stop ends every process. No command can run afterwards.
func (w *Workspace) Stop() {
	w.Scope.Close()
	w.Sandbox.Close()
}

// Close ignores errors: all that matters was written, and checked, before.
func (w *Workspace) Close() {
	w.Stop()
	_ = w.Files.Close()
	if w.audit != nil {
		_ = w.audit.Close()
	}
	if w.Options.Temp == "" {
		_ = plainfile.RemoveAll(w.Temp)
	}
}
