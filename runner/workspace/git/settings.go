package git

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// Settings is git configuration read as data, by keys such as
// "remote.origin.url". Section and variable names are in lower case.
type Settings map[string]string

// Settings reads the repository's own configuration. Includes are not followed.
func (r *Repo) Settings() Settings {
	settings := Settings{}
	settings.read(filepath.Join(r.CommonDir, "config"))
	return settings
}

// UserSettings reads the user's global configuration. "core.excludesfile" is
// given git's default, and a leading "~/" in it is expanded.
func UserSettings(environ env.List) Settings {
	settings := Settings{}
	home := environ.Home()
	if home == "" {
		return settings
	}
	folder := filepath.Join(cmp.Or(environ.Get("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	settings["core.excludesfile"] = filepath.Join(folder, "ignore")
	settings.read(filepath.Join(folder, "config"))
	settings.read(filepath.Join(home, ".gitconfig"))
	settings["core.excludesfile"] = environ.ExpandHome(settings["core.excludesfile"])
	return settings
}

func (s Settings) read(path string) {
	section := ""
	for line := range strings.Lines(strings.TrimPrefix(string(readRegular(path)), "\ufeff")) {
		line = strings.TrimSpace(line)
		if rest, ok := strings.CutPrefix(line, "["); ok {
			var header string
			header, line, _ = strings.Cut(rest, "]")
			name, sub, nested := strings.Cut(header, " ")
			section = strings.ToLower(name) + "."
			if nested {
				section += settingValue(sub) + "."
			}
		}
		name, value, assigned := strings.Cut(line, "=")
		if !assigned {
			value = "true"
		}
		if name = strings.ToLower(settingValue(name)); name != "" {
			s[section+name] = settingValue(value)
		}
	}
}

// settingValue removes quotes, escapes and a trailing comment.
func settingValue(text string) string {
	var value []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(text):
			i++
			value = append(value, text[i])
		case (c == '#' || c == ';') && !quoted:
			i = len(text)
		default:
			value = append(value, c)
		}
	}
	return strings.TrimSpace(string(value))
}
