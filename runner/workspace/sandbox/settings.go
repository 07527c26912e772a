package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// settingsFiles are the tools' own, such as one that names a registry's mirror,
// each with the variable that names another file in its place.
func settingsFiles() map[string]string {
	return map[string]string{
		".config/git/ignore": "", ".config/git/attributes": "",
		".config/go/env": "GOENV", "Library/Application Support/go/env": "",
		".npmrc": "npm_config_userconfig", ".yarnrc": "", ".yarnrc.yml": "", ".config/pnpm/rc": "",
		".config/pip/pip.conf": "PIP_CONFIG_FILE", ".pip/pip.conf": "", ".config/uv/uv.toml": "UV_CONFIG_FILE",
		".config/pypoetry/config.toml": "", ".condarc": "CONDARC",
		".cargo/config.toml": "", ".cargo/config": "", ".cargo/env": "",
		".m2/settings.xml": "", ".m2/toolchains.xml": "", ".mavenrc": "", ".gradle/gradle.properties": "", ".gradle/init.gradle": "",
		".gemrc": "", ".tool-versions": "", ".config/mise/config.toml": "",
	}
}

// furnish gives a home folder copies of the user's settings, without credentials, and
// returns the variables that lead tools to them. Commands know the folder as inside.
// The copies are made once a run, so a command's change to one lasts as long, or until a check.
func (h *home) furnish(dir, inside string, v *view) (env.List, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// Earlier commands may have laid links here.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	files := settingsFiles()
	files[".gitconfig"] = "GIT_CONFIG_GLOBAL"
	var variables env.List
	for name, variable := range files {
		named := v.user.setting(variable)
		source := cmp.Or(named, v.user.locate(name))
		isOpen := withinAny(v.writable, source) || withinAny(v.opened, pathpolicy.Resolve(source))
		if named != "" && !filepath.IsAbs(named) || isOpen && named != "" && name != ".gitconfig" {
			continue
		}
		if named != "" {
			variables = append(variables, v.user.set(variable, filepath.Join(inside, name))...)
		}
		if h.furnished[dir] != nil {
			continue
		}
		text := v.gitConfig
		if name != ".gitconfig" {
			text = v.copyOf(source, isOpen)
		}
		_ = replaceSetting(root, name, text) // a tool then does without its settings
	}
	if h.furnished[dir] == nil {
		h.furnished[dir] = settingsIn(root)
	}
	return variables, nil
}

// copyOf returns what commands may know of a file of settings.
func (v *view) copyOf(path string, isOpen bool) string {
	text := readSettings(path)
	if text == "" {
		return ""
	}
	_, blocked := v.policy.Paths.Blocked(pathpolicy.Resolve(path))
	if isOpen && !blocked {
		return text
	}
	cleaned := v.withoutCredentials(text)
	if blocked && cleaned == text {
		return "" // It is blocked for a reason that cleaning does not remove.
	}
	return cleaned
}

func readSettings(path string) string {
	text, _ := plainfile.Read(path, 1<<20)
	return string(text)
}

// withoutCredentials drops the passwords of URLs, and the settings that are named
// like a credential, unless they only name a variable that commands have.
func (v *view) withoutCredentials(text string) string {
	const word = `(token|passw|passphrase|secret|_auth|authident|authorization|credential|api[-_.]?key|access[-_.]?key|private[-_.]?key|signing[-_.]?key)`
	text = regexp.MustCompile(`(?i)(https?://)[^/\s]*@`).ReplaceAllString(text, "$1")
	if strings.HasPrefix(strings.TrimLeft(text, "\ufeff \t\r\n"), "<") {
		return regexp.MustCompile(`(?is)<servers>.*?</servers>|<[\w.-]*`+word+`[\w.-]*>[^<]*</[\w.-]+>`).ReplaceAllString(text, "")
	}
	credential := regexp.MustCompile(`(?i)` + word + `[\w.-]*["']?\s*[=:\s]|^\s*key\s*=`)
	reference := regexp.MustCompile(`[=:]\s*["']?\$\{(\w+)\}["']?\s*$`)
	var kept strings.Builder
	dropping := false
	for line := range strings.Lines(text) {
		opensBlock := strings.HasSuffix(strings.TrimSpace(line), "{") || strings.HasSuffix(strings.TrimSpace(line), "[")
		if dropping || credential.MatchString(line) && !opensBlock {
			if name := reference.FindStringSubmatch(line); name == nil || v.policy.Env.Get(name[1]) == "" {
				dropping = strings.HasSuffix(strings.TrimSpace(line), `\`) // The value goes on.
				continue
			}
		}
		kept.WriteString(line)
	}
	return kept.String()
}
