package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/plugin/foreign"
)

const marketplaceFile = "marketplace.toml"

// A Marketplace is a list of plugins that someone keeps. It is fetched each
// time that it is needed.
type Marketplace struct {
	Name   string   `json:"name"`
	Source string   `json:"source"`
	Offers []*Offer `json:"plugins"`
}

// An Offer is a plugin in a marketplace.
type Offer struct {
	Name        string `json:"name"`
	Marketplace string `json:"-"`
	Version     string `json:"version"`
	Description string `json:"description"`
	// Hash is "" in a marketplace of Claude Code, which pins a commit or nothing.
	Hash string `json:"hash"`

	from address
	// entry is set in such a marketplace, and unusable if Blitz cannot fetch its source.
	entry    foreign.Entry
	unusable error
}

// ReadMarketplace fetches a marketplace.toml or Claude Code's marketplace.json, or a
// folder or repository that has one. OWNER/REPOSITORY is one on GitHub, unless it is a path.
func (s *Store) ReadMarketplace(ctx context.Context, source, dir string) (m *Marketplace, err error) {
	source = strings.TrimSpace(source)
	from, err := parseAddress(source, dir)
	if _, missing := os.Stat(from.path); err == nil && missing != nil && isRepositoryName(source) {
		from, err = parseAddress(onGitHub(source), dir)
	}
	if err == nil {
		m, err = s.readMarketplace(ctx, from)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no %s or %s there", marketplaceFile, claudeMarketplaceFile)
	}
	if err != nil {
		return nil, fmt.Errorf("the marketplace at %s: %w", Shown(source), err)
	}
	return m, nil
}

func (s *Store) readMarketplace(ctx context.Context, from address) (*Marketplace, error) {
	work, err := s.workFolder()
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(work) }()
	file, err := s.fetchMarketplace(ctx, from, work)
	if err != nil {
		return nil, err
	}
	text, err := readSmall(file)
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(filepath.Ext(file), ".json") {
		return parseClaudeMarketplace(text, from)
	}
	return parseMarketplace(text, from)
}

// fetchMarketplace returns the path of a marketplace's file, which it may put in work.
func (s *Store) fetchMarketplace(ctx context.Context, from address, work string) (file string, err error) {
	for _, suffix := range []string{".toml", ".json"} {
		if !from.hasSuffix(suffix) {
			continue
		}
		if from.url == nil {
			return from.path, nil
		}
		file = filepath.Join(work, "marketplace"+suffix)
		return file, s.download(ctx, from.url, file, maxTOMLBytes)
	}
	dir := from.path
	if from.url != nil {
		if dir, err = s.clone(ctx, from, work, marketplaceFile, claudeMarketplaceFile); err != nil {
			return "", err
		}
	}
	file = filepath.Join(dir, marketplaceFile)
	if _, err := os.Lstat(file); err != nil {
		file = filepath.Join(dir, claudeMarketplaceFile)
	}
	// A link in a repository could lead to any file of this machine.
	if info, err := os.Lstat(file); from.url != nil && err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("its %s is a link; commit the file itself", filepath.Base(file))
	}
	return file, nil
}

func parseMarketplace(text []byte, from address) (*Marketplace, error) {
	d, err := parseTable(marketplaceFile, text)
	if err != nil {
		return nil, err
	}
	m := &Marketplace{Source: from.String(), Offers: []*Offer{}}
	err = d.read(map[string]*string{"name": &m.Name, "plugins": nil})
	m.Name = strings.ToLower(m.Name)
	tables, notTables := d.tables("plugins")
	if err := cmp.Or(err, d.at("name", checkName(m.Name)), notTables); err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, t := range tables {
		offer := &Offer{Marketplace: m.Name}
		source := ""
		if err := t.read(map[string]*string{
			"name": &offer.Name, "version": &offer.Version, "description": &offer.Description, "source": &source, "hash": &offer.Hash,
		}); err != nil {
			return nil, err
		}
		var badHash, badSource error
		offer.Name = strings.ToLower(offer.Name)
		offer.Hash, badHash = ParseHash(offer.Hash)
		offer.from, badSource = from.resolve(source)
		if source == "" {
			badSource = errors.New("give the plugin a source: a URL, or a path from the marketplace")
		} else if listed[offer.Name] {
			badSource = fmt.Errorf("%s is listed twice; keep one", offer.Name)
		}
		if err := t.at("", cmp.Or(checkName(offer.Name), badSource, badHash)); err != nil {
			return nil, err
		}
		m.Offers = append(m.Offers, offer)
		listed[offer.Name] = true
	}
	return m, nil
}

// AddMarketplace refuses a name that is taken, since updates go by it.
func (s *Store) AddMarketplace(m *Marketplace) error {
	return s.locked(func(x *index) error {
		if was := x.Marketplaces[m.Name]; was != "" && Shown(was) != Shown(m.Source) {
			return fmt.Errorf("the marketplace %s is at %s; to change that, first run `blitz plugin marketplace remove %[1]s`", m.Name, Shown(was))
		}
		x.Marketplaces[m.Name] = m.Source
		return s.save(x)
	})
}

// RemoveMarketplace leaves the plugins that came from it installed.
func (s *Store) RemoveMarketplace(name string) error {
	name = strings.ToLower(name)
	return s.locked(func(x *index) error {
		if x.Marketplaces[name] == "" {
			return x.noMarketplace(name)
		}
		delete(x.Marketplaces, name)
		return s.save(x)
	})
}

func (x *index) noMarketplace(name string) error {
	return missing(fmt.Sprintf("there is no marketplace %.70q", name), name, x.Marketplaces, "add it with `blitz plugin marketplace add URL`")
}

// Marketplaces fetches all that were added, by name. One that fails is returned
// without its offers, and is in the error.
func (s *Store) Marketplaces(ctx context.Context) ([]*Marketplace, error) {
	x, err := s.readIndex()
	if err != nil {
		return nil, err
	}
	return s.readMarketplaces(ctx, x.Marketplaces)
}

func (s *Store) readMarketplaces(ctx context.Context, sources map[string]string) ([]*Marketplace, error) {
	all := []*Marketplace{}
	failures := []error{}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		m, err := s.ReadMarketplace(ctx, sources[name], "")
		if err != nil {
			m = &Marketplace{Source: sources[name]}
			failures = append(failures, err)
		}
		// A marketplace cannot take another's name by changing its own.
		m.Name = name
		for _, offer := range m.Offers {
			offer.Marketplace = name
		}
		all = append(all, m)
	}
	return all, errors.Join(failures...)
}

// findOffer looks in one marketplace or, given none, in all.
func (s *Store) findOffer(ctx context.Context, x *index, name, marketplace string) (*Offer, error) {
	sources := x.Marketplaces
	if marketplace != "" {
		if sources = map[string]string{marketplace: sources[marketplace]}; sources[marketplace] == "" {
			return nil, x.noMarketplace(marketplace)
		}
	} else if len(sources) == 0 {
		return nil, errors.New("there is no such folder or file, and no marketplace has been added")
	}
	all, err := s.readMarketplaces(ctx, sources)
	if err != nil {
		return nil, err
	}
	offers := map[string]*Offer{}
	for _, m := range all {
		for _, offer := range m.Offers {
			if other := offers[name]; other != nil && offer.Name == name {
				return nil, fmt.Errorf("two marketplaces list it; write %s@%s or %[1]s@%[3]s", name, other.Marketplace, m.Name)
			}
			offers[offer.Name] = offer
		}
	}
	if offers[name] == nil {
		return nil, missing("no plugin of this name is listed", name, offers, "see `blitz plugin marketplace list`")
	}
	return offers[name], nil
}
