package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/plugin/foreign"
)

// A Request says what to fetch.
type Request struct {
	// Source is a path, a URL, NAME or NAME@MARKETPLACE. A path starts from Dir.
	Source, Dir string
	// Import, if set, names the agent that the source was written for.
	Import string
	// Name and Hash, if set, are what the plugin must have.
	Name, Hash string
}

// A Candidate is a plugin that has been fetched, and is not installed.
type Candidate struct {
	*Plugin
	Record Record
	// Notes say what an import left out or changed.
	Notes []string
	work  string
}

// Discard removes what is left of the copy.
func (c *Candidate) Discard() { _ = os.RemoveAll(c.work) }

// Fetch copies a plugin and reads it. Nothing that is installed changes.
func (s *Store) Fetch(ctx context.Context, request Request) (*Candidate, error) {
	c, err := s.fetch(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Shown(request.Source), err)
	}
	return c, nil
}

func (s *Store) fetch(ctx context.Context, request Request) (_ *Candidate, err error) {
	from, offer, err := s.locate(ctx, request)
	if err != nil {
		return nil, err
	}
	c, err := s.stage(ctx, from, request.Import, offer)
	if err != nil {
		return nil, err
	}
	c.Record = Record{Name: c.Name, Version: c.Version, Description: c.Description, Source: from.String(), Import: request.Import, Enabled: true}
	if offer != nil {
		c.Record.Source = offer.Name + "@" + offer.Marketplace
		request.Name = offer.Name
	}
	switch c.Record.Hash, err = hashFolder(c.Dir); {
	case err != nil:
	case offer != nil && offer.Hash != "" && offer.Hash != c.Record.Hash:
		err = fmt.Errorf("its files have the hash %s, but the marketplace lists %s; tell whoever keeps %s", c.Record.Hash, offer.Hash, offer.Marketplace)
	case request.Hash != "" && request.Hash != c.Record.Hash:
		err = fmt.Errorf("its files have the hash %s, not %s", c.Record.Hash, request.Hash)
	case request.Name != "" && request.Name != c.Name:
		err = fmt.Errorf("it holds the plugin %s, not %s", c.Name, request.Name)
	}
	if err != nil {
		c.Discard()
		return nil, err
	}
	return c, nil
}

// locate tells a path from a name in a marketplace.
func (s *Store) locate(ctx context.Context, request Request) (address, *Offer, error) {
	source := strings.TrimSpace(request.Source)
	if source == "" {
		return address{}, nil, errors.New("the source is empty; give a folder, a zip archive, a URL or a name")
	}
	from, err := parseAddress(source, request.Dir)
	name, marketplace, qualified := strings.Cut(strings.ToLower(source), "@")
	if err != nil || request.Import != "" || from.hasSuffix(".zip") && !qualified || checkName(name) != nil || qualified && checkName(marketplace) != nil {
		return from, nil, err
	}
	x, err := s.readIndex()
	if err != nil {
		return from, nil, err
	}
	if _, err := os.Stat(from.path); err == nil && x.Marketplaces[marketplace] == "" {
		if !qualified && len(x.Marketplaces) > 0 {
			return from, nil, fmt.Errorf("this may be a path or a name in a marketplace; write ./%s or %s@MARKETPLACE", source, name)
		} else if !qualified || from.hasSuffix(".zip") {
			return from, nil, nil
		}
	}
	offer, err := s.findOffer(ctx, x, name, marketplace)
	if err != nil {
		return from, nil, err
	}
	return offer.from, offer, offer.unusable
}

// stage copies a plugin, and converts it if it is another agent's. offer may be nil.
func (s *Store) stage(ctx context.Context, from address, writtenFor string, offer *Offer) (_ *Candidate, err error) {
	c := &Candidate{}
	if c.work, err = s.workFolder(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.Discard()
		}
	}()
	dir, err := s.unpack(ctx, from, c.work)
	if err != nil {
		return nil, err
	}
	var entry foreign.Entry
	if offer != nil {
		entry = offer.entry
	}
	if writtenFor == "" && (entry != nil || isPublishedForClaude(dir)) {
		writtenFor = foreign.Claude
	}
	if writtenFor != "" {
		agent, err := foreign.Named(writtenFor)
		if err != nil {
			return nil, err
		}
		if c.Notes, err = agent.Convert(dir, from.baseName(), entry); err != nil {
			return nil, err
		}
	}
	c.Plugin, err = s.read(dir)
	return c, err
}

// Install puts a candidate in the place of any plugin of its name, which stays
// as it was if that fails. A plugin that was disabled stays so.
func (s *Store) Install(c *Candidate) error {
	return s.locked(func(x *index) error {
		old := cmp.Or(x.Plugins[c.Name], &c.Record)
		c.Record.Enabled = old.Enabled
		x.Plugins[c.Name] = &c.Record
		target := s.Dir(&c.Record)
		aside := filepath.Join(c.work, "replaced")
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		if err := os.Rename(target, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		err := os.Rename(c.Dir, target)
		if err == nil {
			err = s.save(x)
		}
		if err != nil {
			_ = os.RemoveAll(target)
			_ = os.Rename(aside, target) // There may have been none.
			return err
		}
		// The version before is kept for the sessions that are running with it.
		versions, _ := os.ReadDir(filepath.Dir(target))
		for _, entry := range versions {
			if name := entry.Name(); name[0] != '.' && !strings.EqualFold(name, c.Version) && name != old.Version {
				_ = os.RemoveAll(filepath.Join(filepath.Dir(target), name))
			}
		}
		return nil
	})
}
