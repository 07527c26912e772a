package runner

import (
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/web"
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

func (s *Session) webTools(p *place) []tool.Tool {
	tools := []tool.Tool{web.Fetch(s.network(p), s.masker.Mask)}
	if provider := s.searchProvider(p); provider.Name != "" && provider.Check() == nil {
		tools = append(tools, web.Search(provider))
	}
	return tools
}

// announceToolbox tells of the tools that the settings ask for in vain.
func (s *Session) announceToolbox() {
	if provider := s.searchProvider(s.place); provider.Name != "" && provider.Check() != nil {
		s.notice("setting_ignored", "web_search is not offered: "+provider.Check().Error())
	}
}
