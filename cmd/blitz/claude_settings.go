package main

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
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
	for _, read := range []func(*process, *runner.Config) error{c.readUserSettings, c.readProjectSettings, c.readGivenSettings} {
		if err := read(p, run); err != nil {
			return err
		}
	}
	c.addVariables(run)
	c.addModels(run)
	c.addPaths(p, run)

	s := &c.launch.Settings
	run.Agent = cmp.Or(run.Agent, s.Agent)
	run.NoNotes = s.NoNotes || c.launch.Bare
	run.NoForeignHooks = s.NoHooks
	run.PermissionMode = cmp.Or(run.PermissionMode, s.Mode)
	// Blitz's own settings and files could choose a mode that these have closed.
	run.OnlyTighterModes = s.ClosedModes != nil
	if run.NoStoredAllows || s.ClosedModes != nil {
		run.PermissionMode = cmp.Or(run.PermissionMode, string(permission.Default))
	}
	return s.CheckMode(run.PermissionMode)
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

func (c *claudeCmd) readUserSettings(p *process, _ *runner.Config) error {
	home := p.claudeHome()
	if home == "" || !c.launch.Loads("user") {
		return nil
	}
	name := filepath.Join(home, "settings.json")
	text, err := readSettingsFile(os.DirFS(home), "settings.json", name)
	if err != nil {
		return err
	}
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

func (c *claudeCmd) readGivenSettings(p *process, _ *runner.Config) error {
	l := c.launch
	for _, layer := range []claude.Layer{
		{Name: "--settings", Text: []byte(l.GivenSettings), Origin: claude.Client},
		{Name: "--managed-settings", Text: []byte(l.ManagedSettings), Origin: claude.Managed},
	} {
		if len(layer.Text) == 0 {
			continue
		}
		var err error
		if layer.Text, err = p.jsonOrFile(layer.Name, string(layer.Text)); err != nil {
			return err
		}
		if err := l.ReadSettings(layer); err != nil {
			return err
		}
	}
	return nil
}

// readSettingsFile returns nil for a file that does not exist. Errors call it shown.
func readSettingsFile(files fs.FS, name, shown string) ([]byte, error) {
	content, err := plainfile.ReadFS(files, name, maxClaudeSettingsBytes)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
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
}

func (c *claudeCmd) addPaths(p *process, run *runner.Config) {
	l := c.launch
	for _, dir := range l.Settings.AddDirs {
		// A user's settings serve many machines and projects.
		if dir = p.path(p.env.ExpandHome(dir)); workspace.IsFolder(dir) {
			run.AddDirs = append(run.AddDirs, dir)
		} else {
			l.Warn("permissions.additionalDirectories: %s is ignored, since it is not a folder", dir)
		}
	}
	for _, path := range l.Settings.Unreadable {
		run.BlockedPaths = append(run.BlockedPaths, p.path(p.env.ExpandHome(path)))
	}
}

// projectServers returns those of the project's .mcp.json that the settings turn on or off.
func (c *claudeCmd) projectServers(p *process, run *runner.Config) (chosen []runner.MCPServer, err error) {
	s := &c.launch.Settings
	if !s.AllServers && len(s.Servers)+len(s.DisabledServers) == 0 {
		return nil, nil
	}
	servers, err := mcp.ProjectServers(c.projectFiles(p, run))
	if err != nil {
		return nil, usageError("%w", err)
	}
	for _, server := range servers {
		switch {
		case server.Source != ".mcp.json":
			continue
		case slices.Contains(s.DisabledServers, server.Name):
			server.Disabled = true
		case !s.AllServers && !slices.Contains(s.Servers, server.Name):
			continue
		case server.Command != "":
			server.Cwd = cmp.Or(server.Cwd, ".") // As a trusted project's would.
		}
		// The notice of an untrusted project says that this file does not apply.
		if !server.Disabled && !run.TrustProject {
			c.launch.Warn("the MCP server %s of .mcp.json runs even if the project is not trusted, since your settings enable it", server.Name)
		}
		chosen = append(chosen, server)
	}
	return chosen, nil
}
