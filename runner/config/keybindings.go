package config

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/blitz-runner/blitz/runner/env"
	"github.com/blitz-runner/blitz/streamio"
)

const keysFile = "keybindings.toml"

// KeyBindings reads what the user has bound the REPL's keys to. A key may run a
// command, so no project has such a file.
func KeyBindings(environ env.List) (map[string]string, error) {
	keys, err := readKeys(environ.BlitzHome())
	if err != nil {
		return nil, &streamio.Failure{Status: streamio.UsageError, Err: err}
	}
	return keys, nil
}

func readKeys(home string) (map[string]string, error) {
	if home == "" {
		return nil, errNoHome
	}
	name := filepath.Join(home, keysFile)
	text, err := readFile(os.DirFS(home), keysFile, maxFileBytes)
	if err != nil {
		return nil, unreadable(name, err)
	}
	document, err := parseDocument(name, text)
	if err != nil {
		return nil, err
	}
	keys := map[string]string{}
	for key, raw := range document.Tree {
		target, isText := raw.(string)
		if !isText {
			return nil, fmt.Errorf(`%s:%d: write each key as "ctrl+o" = "/diff", with no [header]`, name, document.Line([]string{key}))
		}
		keys[key] = target
	}
	return keys, nil
}
