package browser

import (
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// settings are the [browser] table.
type settings struct {
	Enabled bool `toml:"enabled" project:"trust" policy:"ceiling"`
	// Path is the program, if it is not on the PATH under a usual name.
	Path string `toml:"path"`
	// Visible gives it a window on the user's screen.
	Visible bool `toml:"visible"`
	// AllowLocal opens loopback addresses to the browser.
	AllowLocal bool `toml:"allow_local" policy:"ceiling"`
}

func declaredSettings() []config.Declaration {
	return []config.Declaration{{Name: "browser", Default: settings{}}}
}

func settingsOf(w *workspace.Workspace) settings { return config.Get[settings](w.Settings, "browser") }
