package main

import (
	"cmp"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio/claude"
)

const maxClaudeSettingsBytes = 1 << 20

// unreadVariables would change what Claude Code sends or shows. The SDKs' toolConfig sets the last three.
const unreadVariables = "ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_SMALL_FAST_MODEL CLAUDE_CODE_SUBAGENT_MODEL CLAUDE_CODE_MAX_OUTPUT_TOKENS MAX_THINKING_TOKENS " +
	"CLAUDE_CODE_QUESTION_PREVIEW_FORMAT CLAUDE_CODE_QUESTION_EXTENDED CLAUDE_CODE_QUESTION_OPTIONAL_DESCRIPTIONS"

// addSettings reads Claude Code's settings from the sources that the client asks
// for, the weakest first, and applies them below the flags.
func (c *claudeCmd) addSettings(p *process, run *runner.Config) error {
	c.chooseSources(p, run)
	if root := run.ProjectDir; root != "" && !workspace.IsFolder(root) {
		return usageError("--project-config-root: %s is not a folder", root)
	}
	for _, read := range []func(*process, *runner.Config) error{c.readUserSettings, c.readProjectSettings, c.readGivenSettings, c.readMachineSettings} {
		if err := read(p, run); err != nil {
			return err
		}
	}
	c.addVariables(run)
	c.addModels(run)
	c.addPaths(p, run)
	c.nameStoredServers(p, run)

	s := &c.launch.Settings
	run.Agent = cmp.Or(run.Agent, s.Agent)
	run.NoNotes = s.NoNotes || c.launch.Bare
	run.NoForeignHooks = s.NoHooks
	run.ClaudePlugins = runner.ClaudePlugins{Home: p.claudeHome(), Enabled: s.Plugins, Managed: s.ManagedPlugins}
	if c.launch.Bare {
		run.ClaudePlugins.Enabled = s.ManagedPlugins
	}
	run.PermissionMode = cmp.Or(run.PermissionMode, s.Mode)
	// Blitz's own settings and files could choose a mode that these have closed.
	run.OnlyTighterModes = s.ClosedModes != nil
	if run.PermissionMode == "" && (run.NoStoredAllows || s.ClosedModes != nil) {
		run.PermissionMode = string(c.storedMode(run))
	}
	return s.CheckMode(run.PermissionMode)
}

// storedMode returns the mode of Blitz's own settings, or the default in place of a looser
// one that must not apply. A checkout can close modes, so that must never loosen one.
func (c *claudeCmd) storedMode(run *runner.Config) permission.Mode {
	loaded, err := config.Load(run.Workspace().Settings())
	if err != nil {
		return permission.Default // Opening the session reports the error.
	}
	mode, _ := permission.ParseMode(string(loaded.PermissionMode)) // Loading has checked it.
	applies := !run.NoStoredAllows && c.launch.Settings.CheckMode(string(mode)) == nil
	if applies || mode.Within(permission.Default) {
		return mode
	}
	return permission.Default
}

// chooseSources says whose files the session reads.
func (c *claudeCmd) chooseSources(p *process, run *runner.Config) {
	l := c.launch
	run.NoStoredAllows = !l.Loads("user")
	run.NoClaudeLocal = !l.Loads("local")
	if l.Loads("user") && !l.Bare {
		run.ClaudeHome = p.claudeHome()
	}
	switch {
	case !l.Loads("project"):
		run.Project = embed.FS{} // It has no files.
	case l.Bare:
		run.Project = ownSettingsOnly{c.projectFiles(p, run)}
	case l.ProjectRoot != "":
		run.Project = c.projectFiles(p, run)
		run.ProjectDir = p.path(l.ProjectRoot)
	}
}

func (p *process) claudeHome() string {
	if dir := p.env.Get("CLAUDE_CONFIG_DIR"); dir != "" || p.env.Home() == "" {
		return p.optionalPath(dir)
	}
	return p.path(filepath.Join(p.env.Home(), ".claude"))
}

func (c *claudeCmd) projectFiles(p *process, run *runner.Config) fs.FS {
	return markdown.Disk(cmp.Or(p.optionalPath(c.launch.ProjectRoot), run.Dir))
}

// ownSettingsOnly hides all of a project but Blitz's settings, which hold its caps and deny rules.
type ownSettingsOnly struct{ project fs.FS }

func (o ownSettingsOnly) Open(name string) (fs.File, error) {
	if !strings.HasPrefix(name, ".blitz/settings.") {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return o.project.Open(name)
}

func (c *claudeCmd) readUserSettings(p *process, run *runner.Config) error {
	home := p.claudeHome()
	if home == "" || !c.launch.Loads("user") {
		return nil
	}
	name := filepath.Join(home, "settings.json")
	text, err := readSettingsFile(os.DirFS(home), "settings.json", name)
	if err != nil {
		return err
	}
	blockIfItHoldsAKey(run, name, text)
	return c.launch.ReadSettings(claude.Layer{Name: name, Text: text, Origin: claude.User})
}

func (c *claudeCmd) readProjectSettings(p *process, run *runner.Config) error {
	for i, source := range []string{"project", "local"} {
		if !c.launch.Loads(source) {
			continue
		}
		layer := claude.Layer{Name: config.ClaudeFiles()[i], Origin: claude.UntrustedProject}
		var err error
		if layer.Text, err = readSettingsFile(c.projectFiles(p, run), layer.Name, layer.Name); err != nil {
			return err
		}
		if layer.Text != nil && isTrusted(run, layer.Name) {
			layer.Origin = claude.TrustedProject
		}
		if err := c.launch.ReadSettings(layer); err != nil {
			return err
		}
	}
	return nil
}

// isTrusted reports whether the flag or the user's stored decision covers a file of the project.
func isTrusted(run *runner.Config, name string) bool {
	if run.TrustProject {
		return true
	}
	loaded, err := config.Load(run.Workspace().Settings()) // Opening the session reports the error.
	return err == nil && loaded.Trust.Trusted && slices.Contains(loaded.Trust.Files, name)
}

func (c *claudeCmd) readGivenSettings(p *process, run *runner.Config) error {
	l := c.launch
	for _, layer := range []claude.Layer{
		{Name: "--settings", Text: []byte(l.GivenSettings), Origin: claude.Client},
		{Name: "--managed-settings", Text: []byte(l.ManagedSettings), Origin: claude.Managed},
	} {
		if len(layer.Text) == 0 {
			continue
		}
		given := string(layer.Text)
		var err error
		if layer.Text, err = p.jsonOrFile(layer.Name, given); err != nil {
			return err
		}
		if info, err := os.Stat(p.path(given)); err == nil && info.Mode().IsRegular() {
			blockIfItHoldsAKey(run, p.path(given), layer.Text)
		}
		if err := l.ReadSettings(layer); err != nil {
			return err
		}
	}
	return nil
}

// blockIfItHoldsAKey keeps tools and commands from a file of settings that may lie within their reach.
func blockIfItHoldsAKey(run *runner.Config, path string, text []byte) {
	if secret.SetsKeyInJSON(text) {
		run.BlockedPaths = append(run.BlockedPaths, pathpolicy.Escape(path))
	}
}

// readSettingsFile returns nil for a file that does not exist. Errors call it shown.
func readSettingsFile(files fs.FS, name, shown string) ([]byte, error) {
	content, err := plainfile.ReadFS(files, name, maxClaudeSettingsBytes)
	if isAbsent(err) {
		return nil, nil
	}
	text := ""
	if err == nil {
		text, err = readText(strings.NewReader(string(content)))
	}
	if err != nil {
		return nil, usageError("cannot read %s: %w; mend it, so that its deny rules can apply", shown, err)
	}
	return []byte(text), nil
}

func (c *claudeCmd) addVariables(run *runner.Config) {
	l := c.launch
	environ := env.List(run.Env)
	for _, entry := range l.Settings.Env {
		name, value, _ := strings.Cut(entry, "=")
		// Where Blitz finds its own settings and policy is settled before any are read.
		if slices.Contains([]string{"HOME", "USERPROFILE", "BLITZ_HOME", config.PolicyVariable}, name) {
			l.Warn("env.%s is ignored; set it in the environment itself", name)
		} else {
			environ = environ.With(name, value)
		}
	}
	for _, entry := range l.Settings.CommandEnv {
		if name, _, _ := strings.Cut(entry, "="); secret.IsKey(name) {
			l.Warn("env.%s is ignored, since commands never get a model key or a forge token", name)
		} else {
			run.CommandEnv = append(run.CommandEnv, entry)
		}
	}
	if l.Settings.NeedsSandbox {
		environ = environ.With("BLITZ_SANDBOX_SHELL", "on")
	}
	for name := range strings.FieldsSeq(unreadVariables) {
		if environ.Get(name) != "" {
			l.Warn("%s is ignored", name)
		}
	}
	run.Env = environ
	l.Getenv = environ.Get
}

func (c *claudeCmd) addModels(run *runner.Config) {
	l := c.launch
	run.Model = l.StartModel(run.Model)
	run.FallbackModel = l.FallbackName(cmp.Or(run.FallbackModel, l.Settings.FallbackModel))
	run.Effort = cmp.Or(run.Effort, l.Settings.Effort)
	run.ModelOfFile = l.ModelName
	run.AgentsChooseModels = true
}

func (c *claudeCmd) addPaths(p *process, run *runner.Config) {
	l := c.launch
	for _, dir := range l.Settings.AddDirs {
		// A user's settings serve many machines and projects.
		dir = p.path(p.env.ExpandHome(dir))
		if workspace.IsFolder(dir) {
			run.AddDirs = append(run.AddDirs, dir)
		} else {
			l.Warn("permissions.additionalDirectories: %s is ignored, since it is not a folder", dir)
		}
	}
	for _, path := range l.Settings.Unreadable {
		run.BlockedPaths = append(run.BlockedPaths, config.ClaudePath(path))
	}
}
