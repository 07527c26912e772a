package browser

import (
	"context"
	"path/filepath"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/feature/web"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
)

// Feature adds the browser's tools, where the settings enable it and it is installed.
func Feature() ext.Feature {
	open := func(home *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		if !settingsOf(home).Enabled {
			return ext.Parts{}, nil
		}
		return ext.Parts{
			Tools: func(agent ext.Agent) []tool.Tool {
				config, err := configOf(agent.Workspace(), s)
				if err != nil {
					return nil
				}
				return browserOf(agent).Tools(config)
			},
			Observe: func(_ context.Context, event ext.Event) error {
				if _, started := event.(ext.Started); started {
					announce(home, s)
				}
				return nil
			},
		}, nil
	}
	return ext.Feature{Tools: []string{"browser", "browser_script"}, Settings: declaredSettings(), Open: open}
}

// browserOf returns the main agent's browser, which outlasts its turns, or a sub-agent's own.
func browserOf(agent ext.Agent) *Browser {
	owner := &agent.Workspace().Scope
	if agent.Depth() > 0 {
		owner = agent.Scope()
	}
	return scope.Get(owner, func() *Browser {
		b := &Browser{}
		owner.Defer(b.Close)
		return b
	})
}

func configOf(w *workspace.Workspace, s *ext.Session) (_ Config, err error) {
	set := settingsOf(w)
	config := Config{Sandbox: w.Sandbox, Network: web.NetworkOf(w), Temp: filepath.Dir(w.Temp), Mask: w.Masker.Mask}
	config.Network.Guard.Loopback = set.AllowLocal
	config.Network.Guard.LoopbackSetting = "browser.allow_local"
	if !s.Ephemeral {
		config.Screenshots = filepath.Join(w.Home, "screenshots", s.ID())
	}
	if set.Visible {
		config.Screen, _ = Screen(w.Options.Env) // announce tells of the error.
	}
	// It runs unconfined, so the agent must not be able to supply it.
	config.Program, err = Find(set.Path, w.Options.Env.Guarded(w.Writable()...))
	return config, err
}

// announce tells of what the settings ask for in vain.
func announce(w *workspace.Workspace, s *ext.Session) {
	if _, err := configOf(w, s); err != nil {
		w.Notice("setting_ignored", "the browser is not offered: "+err.Error())
	} else if _, err := Screen(w.Options.Env); err != nil && settingsOf(w).Visible {
		w.Notice("setting_ignored", "the browser stays headless: "+err.Error())
	}
}
