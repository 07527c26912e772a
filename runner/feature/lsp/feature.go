package lsp

import (
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
)

// Feature adds the lsp tool, and diagnostics to the results of edits, where the
// settings name a language server.
func Feature() ext.Feature {
	open := func(w *workspace.Workspace, _ *ext.Session) (ext.Parts, error) {
		return ext.Parts{
			Wrap: func(agent ext.Agent, tools []tool.Tool) []tool.Tool {
				return serversOf(agent.Workspace()).Follow(tools)
			},
			Tools: func(agent ext.Agent) []tool.Tool { return serversOf(agent.Workspace()).Tools() },
		}, serversOf(w).err
	}
	return ext.Feature{Tools: []string{"lsp"}, Settings: declaredSettings(), Open: open}
}

// opened are a workspace's servers. With an error there are none.
type opened struct {
	*Servers
	err error
}

// serversOf starts no server. A sub-agent's worktree has its own.
func serversOf(w *workspace.Workspace) opened {
	return scope.Get(&w.Scope, func() opened {
		config := Config{Sandbox: w.Sandbox, Workspace: w.Files, Hidden: w.Policy.Hidden, Mask: w.Masker.Redact}
		for name, set := range settingsOf(w) {
			config.Languages = append(config.Languages, Language{Name: name, Command: set.Command, Extensions: set.Extensions})
		}
		servers, err := New(config)
		if err != nil {
			return opened{&Servers{}, err}
		}
		w.Scope.Defer(servers.Close)
		return opened{servers, nil}
	})
}
