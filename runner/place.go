package runner

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/feature/browser"
	"github.com/blitz-runner/blitz/runner/feature/guard"
	"github.com/blitz-runner/blitz/runner/feature/instructions"
	"github.com/blitz-runner/blitz/runner/feature/lsp"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/feature/subagent"
	"github.com/blitz-runner/blitz/runner/feature/workflow"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/tools/shell"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/kit/stale"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret/masking"
	"github.com/blitz-runner/blitz/runner/workspace/secret/withheld"
	"github.com/blitz-runner/blitz/streamio"
)

// A place is all that is tied to one workspace. Its policy is read once, so no
// file that changes later can loosen it; moving a session opens another.
type place struct {
	dir string
	// temp is the run's private folder. It is made when first needed.
	temp     string
	ownsTemp bool
	// setupDone are the setup commands that have run here.
	setupDone   []string
	settings    *config.Loaded
	paths       *pathpolicy.Policy
	files       *safefs.FS
	policy      *permission.Policy
	sandbox     *sandbox.Sandbox
	shell       *shell.Shell
	protections streamio.Sandbox
	changes     *changes.Tracker
	tools       *gate.Toolbox
	mcp         *mcp.Hub
	browser     browser.Browser
	languages   *lsp.Servers
	hooks       hooks
	guardrails  *guard.Loader
	rules       *guard.RuleLoader

	// exposed are the files that the user has opened.
	exposed  []string
	secrets  *masking.Secrets
	withheld *withheld.Variables

	plugins plugins
	// sources and kinds are the hand-written files; broken are the problems already told.
	sources []*markdown.Source
	kinds   []kind
	broken  map[string]bool
	// justRead spares the first prompt a second look at them.
	justRead bool

	instructions *instructions.Set
	prompts      *prompts.Library
	workflows    *workflow.Library
	guide        guide
	agents       subagent.Agents
}

// newTempDir names a private folder, and does not make it.
func newTempDir(environ env.List) string {
	return filepath.Join(sandbox.TempDir(environ), "blitz-"+rand.Text()[:12])
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (s *Session) openPlace(dir string) (_ *place, err error) {
	run, environ := s.config, env.List(s.config.Env)
	if !filepath.IsAbs(dir) {
		return nil, fmt.Errorf("the workspace %q is not an absolute path", dir)
	}
	if !isFolder(dir) {
		return nil, fmt.Errorf("the workspace %q is not a folder; check --dir", dir)
	}
	p := &place{dir: pathpolicy.Resolve(dir)}
	if p.temp = run.tempDir; p.temp == "" {
		p.temp = newTempDir(environ)
		p.ownsTemp = true
	}
	if p.settings, err = config.Load(s.settingsOptions(p.dir)); err != nil {
		return nil, err
	}
	if err := s.adoptEnviron(p.settings); err != nil {
		return nil, err
	}
	roots := []string{p.dir}
	for _, added := range run.AddDirs {
		roots = append(roots, pathpolicy.Resolve(added))
	}
	names := ToolNames()
	for _, extra := range run.Tools {
		names = append(names, extra.Name)
	}
	p.paths, p.policy, err = p.settings.Policies(config.Run{
		AddDirs: run.AddDirs, Mode: run.PermissionMode, Allow: run.Allow, Deny: run.Deny, BlockedPaths: run.BlockedPaths, Expose: run.Expose, Tools: names,
		Temp: p.temp, Checks: run.Verify,
	})
	if err == nil {
		err = s.addGivenRules(p.policy)
	}
	if err != nil {
		return nil, err
	}
	for _, value := range p.settings.Secrets() {
		s.masker.Add("SETTING", value)
	}
	if p.exposed, err = learnExposed(s.masker, environ.Home(), p.dir, slices.Concat(run.Expose, p.settings.Sandbox.Expose)); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.openSandbox(p, roots), s.openPlugins(p), s.openHooks(p), p.checkMode(p.policy.Mode()), s.openMCP(p)); err != nil {
		return nil, err
	}
	p.changes = &changes.Tracker{
		Dir:       p.dir,
		Notice:    s.notice,
		Busy:      p.sandbox.Busy,
		Unshared:  run.Unshared,
		ForPatch:  run.PatchFile != "",
		ForCommit: run.ForCommit,
		Store: checkpoint.Open(checkpoint.Config{
			Roots: roots, Home: s.home, Env: environ, Blocked: p.paths.Blocked,
			MaxBytes: min(p.settings.Checkpoints.MaxSizeMB, 1<<40) << 20, MaxAge: stale.Days(p.settings.Checkpoints.MaxAgeDays),
		}),
	}
	p.files, err = safefs.Open(safefs.Config{Dir: p.dir, AddDirs: roots[1:], ReadOnly: []string{p.temp}, Blocked: p.paths.Blocked})
	if err != nil {
		return nil, err
	}
	s.guardSecrets(p)
	return p, s.openLanguages(p)
}

// adoptEnviron takes what the user's settings add to the environment. That is
// done for the first place alone, before anything else can be reading it.
func (s *Session) adoptEnviron(settings *config.Loaded) error {
	environ, err := settings.Environ()
	if err == nil && s.place == nil && !slices.Equal(environ, s.config.Env) {
		s.config.Env = environ
		s.masker.AddVariables(environ)
	}
	return err
}

func (s *Session) settingsOptions(dir string) config.Options {
	run := s.config
	run.Dir = dir
	return SettingsOptions(run)
}

// checkMode refuses the modes that lean on the sandbox, unless something confines commands.
func (p *place) checkMode(mode permission.Mode) error {
	switch shell := p.protections.Shell; {
	case shell == sandbox.On:
	case mode == permission.Sandboxed:
		return fmt.Errorf("sandboxed mode needs the sandbox, which is %s; use another mode or, inside a container that is the boundary, bypass mode with BLITZ_SANDBOX_SHELL=external", shell)
	case mode == permission.Bypass && shell != sandbox.External:
		return fmt.Errorf("bypass mode needs the sandbox, which is %s; use another mode or, inside a container that is the boundary, set BLITZ_SANDBOX_SHELL=external", shell)
	}
	return nil
}

func (p *place) blocked(abs string) bool {
	_, blocked := p.paths.Blocked(abs)
	return blocked
}

func (s *Session) announcePlace() {
	for _, warning := range s.place.settings.Warnings {
		s.notice(warning.Code, warning.String())
	}
	for _, text := range s.place.mcp.Skipped() {
		s.notice("mcp", text)
	}
	s.announcePlugins()
	s.announceToolbox()
	s.announceProblems()
	s.announceGuardrails()
	s.announceGuidance()
}

// endProcesses lets the servers end in their own way first.
func (p *place) endProcesses() {
	p.mcp.Close()
	p.browser.Close()
	p.languages.Close()
	p.sandbox.Close()
}

func (p *place) close() {
	p.endProcesses()
	p.hooks.Close()
	_ = p.files.Close()
	if p.ownsTemp {
		_ = plainfile.RemoveAll(p.temp)
	}
}
