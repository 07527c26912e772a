package web

import (
	"context"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
)

// Feature adds web_fetch and, where the settings name a provider, web_search.
func Feature() ext.Feature {
	open := func(home *workspace.Workspace, _ *ext.Session) (ext.Parts, error) {
		return ext.Parts{
			Tools: func(agent ext.Agent) []tool.Tool {
				w := agent.Workspace()
				tools := []tool.Tool{Fetch(NetworkOf(w), w.Masker.Redact)}
				if provider := providerOf(w); provider.Name != "" && provider.Check() == nil {
					tools = append(tools, Search(provider))
				}
				return tools
			},
			Observe: func(_ context.Context, event ext.Event) error {
				if _, started := event.(ext.Started); started && home.Settings.Web.SearchProvider != "" {
					if err := providerOf(home).Check(); err != nil {
						home.Notice("setting_ignored", "web_search is not offered: "+err.Error())
					}
				}
				return nil
			},
		}, nil
	}
	return ext.Feature{Tools: []string{"web_fetch", "web_search"}, Open: open}
}

// NetworkOf is what a workspace's settings let the web tools reach.
func NetworkOf(w *workspace.Workspace) Network {
	private := w.Settings.Web.AllowPrivate
	return Network{Guard: Guard{Loopback: private, Private: private}, Env: w.Options.Env, Commands: w.Sandbox.DialLoopback}
}

func providerOf(w *workspace.Workspace) Provider {
	set := w.Settings.Web
	denied := func(host string) bool {
		_, denied := w.Policy.Denied(permission.Effect{Host: host})
		return denied
	}
	return Provider{Name: set.SearchProvider, URL: set.SearchURL, Key: set.SearchAPIKey, Env: w.Options.Env, Denied: denied}
}
