package plugin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// A Store is the plugins and marketplaces of one BLITZ_HOME. Several processes
// may use it at once.
type Store struct {
	env env.List
	dir string
}

// NewStore reads nothing.
func NewStore(environ env.List) *Store {
	return &Store{environ, filepath.Join(environ.BlitzHome(), "plugins")}
}

// A Record is what is kept about an installed plugin.
type Record struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
	// Source is a path, a URL or NAME@MARKETPLACE.
	Source string `json:"source"`
	// Import names the agent that the source was written for, if not Blitz.
	Import  string `json:"import,omitempty"`
	Hash    string `json:"hash"`
	Enabled bool   `json:"enabled"`
}

type index struct {
	Plugins      map[string]*Record `json:"plugins"`
	Marketplaces map[string]string  `json:"marketplaces"`
}

// No plugin's name starts with a dot.
func (s *Store) indexPath() string { return filepath.Join(s.dir, ".index.json") }

func (s *Store) folder(name string) string { return pathpolicy.Resolve(filepath.Join(s.dir, name)) }

// Dir is where a plugin's files are.
func (s *Store) Dir(r *Record) string { return filepath.Join(s.folder(r.Name), r.Version) }

// readIndex takes no lock, since the file is only ever replaced whole.
func (s *Store) readIndex() (*index, error) {
	x := &index{Plugins: map[string]*Record{}, Marketplaces: map[string]string{}}
	text, err := os.ReadFile(s.indexPath())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return x, nil
	} else if err == nil {
		err = json.Unmarshal(text, x)
	}
	for name, r := range x.Plugins {
		if r == nil || r.Name != name || checkName(name) != nil || checkVersion(r.Version) != nil {
			err = fmt.Errorf("the entry %.70q is damaged", name)
		}
	}
	if err == nil && (x.Plugins == nil || x.Marketplaces == nil) {
		err = errors.New("it is damaged")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; remove it, and install the plugins again", s.indexPath(), err)
	}
	return x, nil
}

// locked keeps two processes from losing each other's changes.
func (s *Store) locked(work func(*index) error) error {
	return plainfile.WithLock(context.Background(), filepath.Join(s.dir, ".lock"), func() error {
		x, err := s.readIndex()
		if err != nil {
			return err
		}
		return work(x)
	})
}

// save is called with the lock held.
func (s *Store) save(x *index) error {
	text, err := json.MarshalIndent(x, "", "  ")
	if err != nil {
		return err
	}
	return plainfile.Replace(s.indexPath(), text, 0o600)
}

// workFolder makes a folder for the caller to remove.
func (s *Store) workFolder() (string, error) {
	const abandoned = 7 * 24 * time.Hour
	parent := s.folder(".work")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", fmt.Errorf("%w; set BLITZ_HOME to a folder that can be written", err)
	}
	left, _ := os.ReadDir(parent) // These are of processes that were killed.
	for _, entry := range left {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandoned {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
	return os.MkdirTemp(parent, "")
}

func (x *index) records() []*Record {
	return slices.SortedFunc(maps.Values(x.Plugins), func(a, b *Record) int { return strings.Compare(a.Name, b.Name) })
}

func (x *index) find(name string) (*Record, error) {
	if r := x.Plugins[strings.ToLower(name)]; r != nil {
		return r, nil
	}
	return nil, missing(fmt.Sprintf("no plugin %.70q is installed", name), name, x.Plugins, "see `blitz plugin list`")
}

// missing is the error for a name that is not among the keys.
func missing[T any](text, name string, known map[string]T, remedy string) error {
	if nearest := spelling.Nearest(name, slices.Sorted(maps.Keys(known))); spelling.IsSlip(name, nearest) {
		return fmt.Errorf("%s; did you mean %q?", text, nearest)
	}
	return fmt.Errorf("%s; %s", text, remedy)
}

// List returns the installed plugins, by name.
func (s *Store) List() ([]*Record, error) {
	x, err := s.readIndex()
	if err != nil {
		return nil, err
	}
	return x.records(), nil
}

// Find returns an installed plugin.
func (s *Store) Find(name string) (*Record, error) {
	x, err := s.readIndex()
	if err != nil {
		return nil, err
	}
	return x.find(name)
}

// Intact reports whether a plugin's files are as they were installed.
func (s *Store) Intact(r *Record) bool {
	hash, err := hashFolder(s.Dir(r))
	return err == nil && hash == r.Hash
}

// Enable says whether a plugin loads where no settings name it.
func (s *Store) Enable(name string, enabled bool) error {
	return s.locked(func(x *index) error {
		r, err := x.find(name)
		if err != nil {
			return err
		}
		r.Enabled = enabled
		return s.save(x)
	})
}

// Remove deletes a plugin, with its data.
func (s *Store) Remove(name string) error {
	return s.locked(func(x *index) error {
		r, err := x.find(name)
		if err != nil {
			return err
		}
		delete(x.Plugins, r.Name)
		if err := s.save(x); err != nil {
			return err
		}
		return os.RemoveAll(filepath.Join(s.dir, r.Name))
	})
}
