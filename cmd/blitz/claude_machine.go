package main

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/streamio/claude"
)

// managedVariable names a further folder of managed settings. The machine's own applies too.
const managedVariable = "BLITZ_CLAUDE_MANAGED_DIR"

func machinesManagedFolder() string {
	return cmp.Or(map[string]string{"darwin": "/Library/Application Support/ClaudeCode", "windows": `C:\Program Files\ClaudeCode`}[runtime.GOOS], "/etc/claude-code")
}

// readMachineSettings applies what an administrator has set for Claude Code, whatever sources the client asks for.
func (c *claudeCmd) readMachineSettings(p *process, run *runner.Config) error {
	if dir := p.env.Get(managedVariable); dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() || !filepath.IsAbs(dir) {
			return usageError("%s must be the absolute path of a folder, and %q is not", managedVariable, dir)
		}
		if err := c.readManagedFolder(dir, run); err != nil {
			return err
		}
	}
	return c.readManagedFolder(machinesManagedFolder(), run)
}

func (c *claudeCmd) readManagedFolder(dir string, run *runner.Config) error {
	if _, err := os.Lstat(dir); isAbsent(err) {
		return nil
	}
	files := os.DirFS(dir)
	if _, err := fs.Stat(files, "managed-mcp.json"); err == nil {
		file := filepath.Join(dir, "managed-mcp.json")
		run.StrictMCP = true
		run.MCPServers = nil
		// The rule is for servers that the client adds later.
		c.launch.Settings.Rules = append(c.launch.Settings.Rules, claude.Rule{Outcome: "deny", Text: "mcp__*", Source: file})
		c.launch.Warn("no MCP server is used: %s allows only those that it lists, which Blitz does not start", file)
	}
	const dropIns = "managed-settings.d"
	entries, err := fs.ReadDir(files, dropIns)
	if err != nil && !isAbsent(err) {
		return usageError("cannot read %s: %w; mend it, so that its deny rules can apply", filepath.Join(dir, dropIns), err)
	}
	names := []string{"managed-settings.json"}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && !strings.HasPrefix(name, ".") {
			names = append(names, dropIns+"/"+name)
		}
	}
	for _, name := range names {
		layer := claude.Layer{Name: filepath.Join(dir, name), Origin: claude.Machine}
		if layer.Text, err = readSettingsFile(files, name, layer.Name); err != nil {
			return err
		}
		blockIfItHoldsAKey(run, layer.Name, layer.Text)
		if err := c.launch.ReadSettings(layer); err != nil {
			return err
		}
	}
	instructions, err := readSettingsFile(files, "CLAUDE.md", filepath.Join(dir, "CLAUDE.md"))
	if len(instructions) > 0 {
		run.AppendSystemPrompt += "\n\n" + string(instructions)
	}
	return err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// nameStoredServers warns of the servers that `claude mcp add` has stored, which Blitz does not start.
func (c *claudeCmd) nameStoredServers(p *process, run *runner.Config) {
	const maxBytes = 16 << 20
	l := c.launch
	dir := cmp.Or(p.optionalPath(p.env.Get("CLAUDE_CONFIG_DIR")), p.env.Home())
	if dir == "" || run.StrictMCP || l.Bare || !l.Loads("user") && !l.Loads("local") {
		return
	}
	type servers struct{ MCPServers map[string]struct{} }
	var stored struct {
		servers
		Projects map[string]servers
	}
	file := filepath.Join(dir, ".claude.json")
	if text, err := plainfile.Read(file, maxBytes); err != nil || json.Unmarshal(text, &stored) != nil {
		return
	}
	names := map[string]struct{}{}
	if l.Loads("user") {
		maps.Copy(names, stored.MCPServers)
	}
	if l.Loads("local") {
		maps.Copy(names, stored.Projects[run.Dir].MCPServers)
	}
	for _, given := range run.MCPServers {
		delete(names, given.Name)
	}
	if len(names) > 0 {
		l.Warn("%s: Blitz does not start its MCP servers (%.500s); give them in --mcp-config", file, strings.Join(slices.Sorted(maps.Keys(names)), ", "))
	}
}
