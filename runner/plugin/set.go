package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/hook"
	"github.com/blitz-runner/blitz/runner/markdown"
	"github.com/blitz-runner/blitz/runner/mcp"
	"github.com/blitz-runner/blitz/runner/pathpolicy"
)

// A Set is the plugins of one workspace. The later wins a name.
type Set []*Plugin

func (s Set) makeDataFolders() error {
	for _, p := range s {
		if len(p.hooks)+len(p.servers) > 0 {
			if err := os.MkdirAll(p.data, 0o700); err != nil {
				return fmt.Errorf("the plugin %s: %w; set BLITZ_HOME to a folder that can be written", p.Name, err)
			}
		}
	}
	return nil
}

// variables are set for the plugin's programs, and may stand in their command lines.
func (p *Plugin) variables(workspace string) map[string]string {
	// Python would write next to its scripts.
	variables := map[string]string{"BLITZ_PLUGIN_ROOT": p.Dir, "BLITZ_PLUGIN_DATA": p.data, "PYTHONPYCACHEPREFIX": filepath.Join(p.data, "pycache")}
	if p.agent != nil {
		maps.Copy(variables, p.agent.Variables(p.Dir, p.data, workspace))
	}
	return variables
}

// Hooks lists the plugins' hooks.
func (s Set) Hooks(workspace string) (hooks []hook.Hook) {
	for _, p := range s {
		variables := p.variables(workspace)
		names := append(slices.Collect(maps.Keys(variables)), "BLITZ_PROJECT_DIR")
		for _, h := range p.hooks {
			for name, value := range variables {
				h.Env = h.Env.With(name, value)
			}
			h.Command = keepWhole(h.Command, names)
			hooks = append(hooks, h)
		}
	}
	return hooks
}

// Servers lists the plugins' MCP servers.
func (s Set) Servers(workspace string) (servers []mcp.Server) {
	for _, p := range s {
		for _, declared := range p.servers {
			server := mcp.Server{MCPServer: declared, Vars: p.variables(workspace)}
			if server.Command != "" {
				server.Env = p.variables(workspace)
				maps.Copy(server.Env, declared.Env)
			}
			servers = append(servers, server)
		}
	}
	return servers
}

// Sources shows the plugins' Markdown to the loader. temp is the run's folder
// that tools and commands can read.
func (s Set) Sources(paths *pathpolicy.Policy, temp string) (sources []*markdown.Source) {
	for _, p := range s {
		// Messages and blocked paths go by the files that the author knows.
		dir := pathpolicy.Resolve(cmp.Or(p.origin, p.Dir))
		source := &markdown.Source{
			Origin: markdown.Plugin, Name: p.Name, FS: markdown.Disk(p.Dir), Dir: dir, Folders: p.components, Trusted: true,
			Blocked: func(abs string) bool {
				pattern, blocked := paths.Blocked(abs)
				return blocked && (pattern != "BLITZ_HOME" || !pathpolicy.Within(dir, abs))
			},
		}
		source.Rewrite = placeRoot(sync.OnceValues(func() (string, error) { return copyReadable(source, temp) }))
		sources = append(sources, source)
	}
	return sources
}

// placeRoot fills in the plugin's folder in a text for the agent, who cannot
// read the real one.
func placeRoot(readable func() (string, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		for _, variable := range []string{"${BLITZ_PLUGIN_ROOT}", "${CLAUDE_PLUGIN_ROOT}"} {
			if strings.Contains(text, variable) {
				dir, err := readable()
				if err != nil {
					return "", err
				}
				text = strings.ReplaceAll(text, variable, filepath.ToSlash(dir))
			}
		}
		return text, nil
	}
}

func copyReadable(source *markdown.Source, temp string) (string, error) {
	names, err := source.Files(".", 2*MaxFiles)
	if err := errors.Join(err, os.MkdirAll(temp, 0o700)); err != nil {
		return "", err
	}
	// Commands can write there too, so no link of theirs may be followed out.
	root, err := os.OpenRoot(temp)
	if err != nil {
		return "", err
	}
	defer root.Close()
	dir := "plugin-" + source.Name
	for _, name := range names {
		data, err := source.Bytes(name, MaxBytes)
		if name = path.Join(dir, name); err == nil {
			err = errors.Join(root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name, data, 0o700))
		}
		if err != nil {
			return "", err
		}
	}
	return filepath.Join(temp, dir), nil
}
