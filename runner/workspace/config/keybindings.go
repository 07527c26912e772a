package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/streamio"
)

const keysFile = "keybindings.toml"

// A KeyBinding is a line of that file, as it is written.
type KeyBinding struct {
	Key, Target string
	// Source is the file and the line.
	Source string
}

// KeyBindings reads what the user has bound the REPL's keys to. A key may run a
// command, so no project has such a file.
func KeyBindings(environ env.List) ([]KeyBinding, error) {
	keys, err := readKeys(environ.BlitzHome())
	if err != nil {
		return nil, &streamio.Failure{Status: streamio.UsageError, Err: err}
	}
	return keys, nil
}

func readKeys(home string) (keys []KeyBinding, _ error) {
	const form = `write each key as "ctrl+o" = "/diff", with those quotes and no [header]`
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
		return nil, fmt.Errorf("%w; %s", err, form)
	}
	for _, key := range slices.Sorted(maps.Keys(document.Tree)) {
		source := fmt.Sprintf("%s:%d", name, document.Line([]string{key}))
		target, isText := document.Tree[key].(string)
		if !isText {
			return nil, fmt.Errorf("%s: %s", source, form)
		}
		keys = append(keys, KeyBinding{key, target, source})
	}
	return keys, nil
}
