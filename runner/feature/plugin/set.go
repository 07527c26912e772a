package plugin

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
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
		for _, h := range p.hooks {
			hooks = append(hooks, p.place(h, workspace))
		}
	}
	return hooks
}

func (p *Plugin) place(h hook.Hook, workspace string) hook.Hook {
	names := []string{"BLITZ_PROJECT_DIR"}
	for name, value := range p.variables(workspace) {
		h.Env = h.Env.With(name, value)
		names = append(names, name)
	}
	h.Command = keepWhole(h.Command, names)
	return h
}

// sharedServers describes each server of a plugin whose name a later one takes.
func (s Set) sharedServers(ofSettings []config.MCPServer) (texts []string) {
	owners := map[string]string{}
	take := func(name, by string) {
		if owner := owners[name]; owner != "" {
			texts = append(texts, fmt.Sprintf("%s and %s both have an MCP server named %s, and only the first is started", by, owner, name))
		}
	}
	for _, p := range s {
		for _, server := range p.servers {
			take(server.Name, "the plugin "+p.Name)
			owners[server.Name] = "the plugin " + p.Name
		}
	}
	for _, server := range ofSettings {
		take(server.Name, "the settings")
	}
	return texts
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
			Origin: markdown.Plugin, Name: p.Name, Claude: p.isClaudes(), FS: markdown.Disk(p.Dir), Dir: dir, Folders: p.components, Trusted: true,
			Blocked: func(abs string) bool {
				pattern, blocked := paths.Blocked(abs)
				return blocked && (pattern != "BLITZ_HOME" || !pathpolicy.Within(dir, abs))
			},
		}
		placeRoot(source, temp)
		sources = append(sources, source)
	}
	return sources
}

// placeRoot fills in the plugin's folder in its texts. The agent cannot read the
// real one, so it is a copy in temp, made when a text that names it is first used.
func placeRoot(source *markdown.Source, temp string) {
	dir := "plugin-" + source.Name
	root := filepath.ToSlash(filepath.Join(temp, dir))
	copyOnce := sync.OnceValue(func() error { return copyReadable(source, temp, dir) })
	source.Prepare = func(text string) error {
		if !strings.Contains(text, root) {
			return nil
		}
		return copyOnce()
	}
	source.Rewrite = func(name, text string) (string, error) {
		for _, variable := range []string{"${BLITZ_PLUGIN_ROOT}", "${CLAUDE_PLUGIN_ROOT}"} {
			text = strings.ReplaceAll(text, variable, root)
		}
		if strings.HasPrefix(name, "commands/") || strings.HasPrefix(name, "skills/") {
			return text, nil
		}
		return text, source.Prepare(text)
	}
}

func copyReadable(source *markdown.Source, temp, dir string) error {
	names, err := source.Files(".", 2*MaxFiles)
	if err != nil {
		return err
	}
	for _, name := range names {
		data, err := source.Bytes(name, MaxBytes)
		if err == nil {
			err = markdown.WriteCopy(temp, path.Join(dir, name), data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
