package config

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
)

var errNoHome = errors.New("there is nowhere to keep settings: set HOME or BLITZ_HOME")

// A store is a JSON file in BLITZ_HOME with an entry for each workspace.
type store[T any] struct{ home, name string }

func trustStore(e env.List) store[string] { return store[string]{e.BlitzHome(), "trust.json"} }

func approvalStore(e env.List) store[[]string] {
	return store[[]string]{e.BlitzHome(), "approvals.json"}
}

// read takes no lock, since the file is only ever replaced whole.
func (s store[T]) read() (map[string]T, error) {
	const maxBytes = 64 << 20
	var entries map[string]T
	if s.home != "" {
		text, err := readFile(os.DirFS(s.home), s.name, maxBytes)
		if err == nil && len(text) > 0 {
			err = json.Unmarshal(text, &entries)
		}
		if err != nil {
			return nil, unreadable(filepath.Join(s.home, s.name), err)
		}
	}
	if entries == nil {
		entries = map[string]T{}
	}
	return entries, nil
}

func (s store[T]) change(edit func(map[string]T)) error {
	return withLock(s.home, func() error {
		entries, err := s.read()
		if err != nil {
			return err
		}
		edit(entries)
		text, err := json.MarshalIndent(entries, "", "  ")
		if err != nil {
			return err
		}
		return plainfile.Replace(filepath.Join(s.home, s.name), append(text, '\n'), 0o600)
	})
}

// withLock keeps two runs from losing each other's changes.
func withLock(home string, work func() error) error {
	if home == "" {
		return errNoHome
	}
	return plainfile.WithLock(context.Background(), filepath.Join(home, "settings.lock"), work)
}
