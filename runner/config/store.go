package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/goccy/go-json"
	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/env"
	"github.com/blitz-runner/blitz/runner/pathpolicy"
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
		return ReplaceFile(filepath.Join(s.home, s.name), append(text, '\n'), 0o600)
	})
}

// withLock keeps two runs from losing each other's changes.
func withLock(home string, work func() error) error {
	if home == "" {
		return errNoHome
	}
	return WithLock(context.Background(), filepath.Join(home, "settings.lock"), work)
}

// WithLock does work while no other process holds the lock file. It waits a minute at most.
func WithLock(ctx context.Context, name string, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	lock := flock.New(name)
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	return errors.Join(work(), lock.Unlock())
}

// ReplaceFile writes a file whole or not at all. One that exists keeps its
// mode, and a link to one stays a link.
func ReplaceFile(name string, text []byte, mode fs.FileMode) error {
	name = pathpolicy.Resolve(name)
	if info, err := os.Stat(name); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".*")
	if err != nil {
		return err
	}
	_, err = temp.Write(text)
	if err = errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), name)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}
