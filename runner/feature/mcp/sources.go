package mcp

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/scripts"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// projectFiles lists those of the project's files of servers that exist.
func projectFiles(project fs.FS) []string {
	return slices.DeleteFunc([]string{".agents/mcp_config.json", claudeFile}, func(name string) bool {
		info, err := fs.Stat(project, name)
		return err != nil || !info.Mode().IsRegular()
	})
}

// projectServers reads the project's JSON files, trusted or not.
func projectServers(project fs.FS) ([]Server, error) {
	var all []Server
	for _, name := range projectFiles(project) {
		text, err := plainfile.ReadFS(project, name, MaxFileBytes)
		if _, refused := errors.AsType[plainfile.Refusal](err); refused {
			return all, fmt.Errorf("%s is larger than 1 MiB", name)
		} else if err != nil {
			return all, err
		}
		servers, err := ParseJSON(name, text)
		if err != nil {
			return all, err
		}
		for _, server := range servers {
			server.project = true
			all = append(all, server)
		}
	}
	return all, nil
}

// Runnable names the project's files that need trust on account of servers.
func Runnable(asked config.Settings, dir string, project fs.FS) []string {
	names := projectFiles(project)
	if len(names)+len(asked.MCP.Servers) == 0 {
		return nil
	}
	servers, _ := projectServers(project) // A broken file matters only once it is trusted.
	for _, server := range asked.MCP.Servers {
		servers = append(servers, Server{MCPServer: server})
	}
	for _, server := range servers {
		for _, name := range server.scripts(dir, project) {
			// What is not there is mostly a package's name. If it appears, trust lapses.
			if _, err := fs.Stat(project, name); err == nil && scripts.Trustable(project, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// scripts names the files of a project that the server's command line runs. A
// data file is left out: it changes, and trust must not lapse with it.
func (s *Server) scripts(dir string, project fs.FS) (names []string) {
	words := append([]string{s.Command}, s.Args...)
	for _, script := range scripts.InArgs(words, dir, s.Cwd) {
		names = append(names, script.Name)
	}
	// Any program may run an argument that looks like code.
	for i, word := range words {
		name := path.Join(filepath.ToSlash(s.Cwd), filepath.ToSlash(word))
		for _, variable := range workspaceVariables() {
			if at := strings.LastIndex(name, "${"+variable+"}/"); at >= 0 {
				name = name[at+len(variable)+4:]
			}
		}
		info, err := fs.Stat(project, name)
		if err != nil || filepath.IsAbs(word) || !info.Mode().IsRegular() {
			continue
		}
		if i == 0 || info.Mode()&0o111 != 0 || hasScriptEnding(name) {
			names = append(names, name)
		}
	}
	return names
}

func hasScriptEnding(name string) bool {
	const endings = ".js .mjs .cjs .ts .mts .py .sh .bash .rb .go .pl .php .jar .ps1 .cmd .bat .exe"
	return slices.Contains(strings.Fields(endings), strings.ToLower(path.Ext(name)))
}

// A Choice says which servers of the project's .mcp.json the user has turned on or off, as
// Claude Code's settings do. Until the project is trusted, those that are on run in the sandbox.
type Choice struct {
	All               bool
	Enabled, Disabled []string
}

const claudeFile = ".mcp.json"

func (c Choice) enables(s Server) bool {
	return s.Source == claudeFile && (c.All || slices.Contains(c.Enabled, s.Name))
}

// declared lists a run's servers. Of two with one name the later wins, and the order is:
// an untrusted project's, plugins, a trusted project's, the user's settings, given.
func (options Options) declared(settings *config.Loaded, project fs.FS) ([]Server, error) {
	trusted, untrusted, err := options.Choice.ofProject(settings, project)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(untrusted, options.OfPlugins(), trusted)
	for _, server := range settings.MCP.Servers {
		all = append(all, Server{MCPServer: server, project: server.OfProject(), own: !server.OfProject()})
	}
	for i := range all {
		all[i].Disabled = all[i].Disabled || slices.Contains(settings.MCP.Disabled, all[i].Name)
	}
	return append(all, options.Given...), nil
}

// ofProject returns those servers of the project's JSON files that are trusted, and the others that are enabled.
func (c Choice) ofProject(settings *config.Loaded, project fs.FS) (trusted, untrusted []Server, _ error) {
	trust := settings.Trust
	hasTrustedFiles := trust.Trusted && len(trust.Files) > 0
	if !hasTrustedFiles && !c.All && len(c.Enabled) == 0 {
		return nil, nil, nil
	}
	servers, err := projectServers(project)
	if err != nil {
		return nil, nil, err
	}
	disabled := slices.Concat(c.Disabled, settings.DisabledProjectServers)
	for _, server := range servers {
		if server.Source == claudeFile && slices.Contains(disabled, server.Name) {
			server.Disabled = true
		}
		switch {
		// Trust says nothing of a file that came after it was decided.
		case trust.Trusted && slices.Contains(trust.Files, server.Source):
			trusted = append(trusted, server)
		case c.enables(server):
			server.project = false // It is read from the workspace, as a command would be.
			server.confined = true
			untrusted = append(untrusted, server)
		}
	}
	return trusted, untrusted, nil
}
