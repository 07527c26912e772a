package lsp

import (
	"slices"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
)

// Feature adds the lsp tool, and diagnostics to the results of edits, where the
// settings name a language server. ofPlugins returns those of the workspace that is being opened.
func Feature(ofPlugins func() []Language) ext.Feature {
	open := func(w *workspace.Workspace, _ *ext.Session) (ext.Parts, error) {
		added := ofPlugins()
		return ext.Parts{
			Wrap: func(agent ext.Agent, tools []tool.Tool) []tool.Tool {
				return serversOf(agent.Workspace(), added).Follow(tools)
			},
			Tools: func(agent ext.Agent) []tool.Tool { return serversOf(agent.Workspace(), added).Tools() },
		}, serversOf(w, added).err
	}
	return ext.Feature{Tools: []string{"lsp"}, Settings: declaredSettings(), Open: open}
}

// opened are a workspace's servers. With an error there are none.
type opened struct {
	*Servers
	err error
}

// serversOf starts no server. A sub-agent's worktree has its own. The settings win a
// language's name from those that are added.
func serversOf(w *workspace.Workspace, added []Language) opened {
	return scope.Get(&w.Scope, func() opened {
		config := Config{Sandbox: w.Sandbox, Workspace: w.Files, Hidden: w.Policy.Hidden, Mask: w.Masker.Redact}
		for name, set := range settingsOf(w) {
			config.Languages = append(config.Languages, Language{Name: name, Command: set.Command, Extensions: set.Extensions})
		}
		for _, language := range slices.Backward(added) {
			if !slices.ContainsFunc(config.Languages, func(other Language) bool { return other.Name == language.Name }) {
				config.Languages = append(config.Languages, language)
			}
		}
		servers, err := New(config)
		if err != nil {
			return opened{&Servers{}, err}
		}
		w.Scope.Defer(servers.Close)
		return opened{servers, nil}
	})
}
