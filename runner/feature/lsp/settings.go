package lsp

import (
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// settings are the [lsp.NAME] tables.
type settings map[string]serverSettings

// serverSettings say how to start one language's server, and for which files.
type serverSettings struct {
	// Command is a program and its arguments, as a shell would read them.
	Command    string   `toml:"command" project:"trust"`
	Extensions []string `toml:"extensions" project:"trust"`
}

func declaredSettings() []config.Declaration {
	return []config.Declaration{{Name: "lsp", Default: settings(nil)}}
}

func settingsOf(w *workspace.Workspace) settings { return config.Get[settings](w.Settings, "lsp") }
