package runner

import (
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/feature/browser"
	"github.com/blitz-runner/blitz/runner/feature/lsp"
	"github.com/blitz-runner/blitz/runner/feature/web"
	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

func (s *Session) network(p *place) web.Network {
	private := p.settings.Web.AllowPrivate
	return web.Network{Guard: web.Guard{Loopback: private, Private: private}, Env: s.config.Env, Commands: p.sandbox.DialLoopback}
}

func (s *Session) searchProvider(p *place) web.Provider {
	set := p.settings.Web
	return web.Provider{Name: set.SearchProvider, URL: set.SearchURL, Key: set.SearchAPIKey, Env: s.config.Env, Denied: func(host string) bool {
		_, denied := p.policy.Denied(permission.Effect{Host: host})
		return denied
	}}
}

func (s *Session) browserConfig(p *place) (_ browser.Config, err error) {
	config := browser.Config{Sandbox: p.sandbox, Network: s.network(p), Temp: filepath.Dir(p.temp), Mask: s.masker.Mask}
	config.Network.Guard.Loopback, config.Network.Guard.LoopbackSetting = p.settings.Browser.AllowLocal, "browser.allow_local"
	if !s.config.Ephemeral {
		config.Screenshots = filepath.Join(s.home, "screenshots", s.ID())
	}
	if p.settings.Browser.Visible {
		config.Screen, _ = browser.Screen(s.config.Env) // announceToolbox tells.
	}
	if p.settings.Browser.Enabled {
		// It runs unconfined, so the agent must not be able to supply it.
		config.Program, err = browser.Find(p.settings.Browser.Path, env.List(s.config.Env).Guarded(s.writable(p)...))
	}
	return config, err
}

func (s *Session) openLanguages(p *place) (err error) {
	config := lsp.Config{Sandbox: p.sandbox, Workspace: p.files, Hidden: p.policy.Hidden, Mask: s.masker.Redact}
	for name, set := range p.settings.LSP {
		config.Languages = append(config.Languages, lsp.Language{Name: name, Command: set.Command, Extensions: set.Extensions})
	}
	p.languages, err = lsp.New(config)
	return err
}

// workTools are the tools that every agent has in a place. own is the agent's
// browser, and log its conversation.
func (s *Session) workTools(p *place, own *browser.Browser, log *transcript.Log) []tool.Tool {
	files := s.fileOptions(p)
	files.Log = log
	tools := slices.Concat(p.languages.Follow(p.secrets.FileTools(file.Tools(files))), p.guarded(p.shell.Tools()...), p.languages.Tools(), p.secrets.FileTools([]tool.Tool{file.NotebookEdit(files)}))
	tools = append(tools, web.Fetch(s.network(p), s.masker.Redact))
	if provider := s.searchProvider(p); provider.Name != "" && provider.Check() == nil {
		tools = append(tools, web.Search(provider))
	}
	if config, _ := s.browserConfig(p); config.Program != "" {
		tools = append(tools, own.Tools(config)...)
	}
	return tools
}

// announceToolbox tells of the tools that the settings ask for in vain.
func (s *Session) announceToolbox() {
	if provider := s.searchProvider(s.place); provider.Name != "" && provider.Check() != nil {
		s.notice("setting_ignored", "web_search is not offered: "+provider.Check().Error())
	}
	if _, err := s.browserConfig(s.place); err != nil {
		s.notice("setting_ignored", "the browser is not offered: "+err.Error())
	} else if set := s.place.settings.Browser; set.Enabled && set.Visible {
		if _, err := browser.Screen(s.config.Env); err != nil {
			s.notice("setting_ignored", "the browser stays headless: "+err.Error())
		}
	}
}
