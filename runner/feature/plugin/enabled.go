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

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/feature/plugin/foreign"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// OfClaude says which of the plugins that Claude Code has installed a run loads.
type OfClaude struct {
	// Home is Claude Code's folder, such as ~/.claude.
	Home string
	// Enabled is its setting enabledPlugins, whose keys are NAME@MARKETPLACE.
	Enabled map[string]bool
	// Managed is the part of Enabled that an administrator has set.
	Managed map[string]bool
}

// withoutManaged discards the given plugins that would turn on or replace one that is managed, and says so.
func (o OfClaude) withoutManaged(given Given) (kept Given, skipped []string) {
	managed := map[string]bool{}
	for id := range o.Managed {
		managed[nameOf(id)] = true
	}
	for _, c := range given {
		if !managed[c.Name] {
			kept = append(kept, c)
			continue
		}
		skipped = append(skipped, fmt.Sprintf("%s is not loaded, since managed settings decide on the plugin %s", c.origin, c.Name))
		c.Discard()
	}
	return kept, skipped
}

// nameOf returns the plugin's name in a NAME@MARKETPLACE.
func nameOf(id string) string {
	name, _, _ := strings.Cut(strings.ToLower(id), "@")
	return name
}

// turnsOff names the plugins in Blitz's own store that the setting disables.
func (o OfClaude) turnsOff(x *index) (names []string) {
	for id, on := range o.Enabled {
		for _, r := range x.records() {
			if !on && strings.EqualFold(r.Source, id) {
				names = append(names, r.Name)
			}
		}
	}
	return names
}

// borrowEnabled copies the enabled plugins, and says which it leaves out. One that Blitz has
// installed too, or that is given, takes the place of Claude Code's.
func (s *Store) borrowEnabled(ctx context.Context, o OfClaude, w *workspace.Workspace, given Given) (found Given, skipped []string, err error) {
	if len(o.Enabled) == 0 {
		return nil, nil, nil
	}
	x, err := s.readIndex()
	if err != nil {
		return nil, nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(o.Enabled)) {
		name := nameOf(id)
		wanted := &Record{Name: name, Enabled: true}
		if !o.Enabled[id] || x.Plugins[name] != nil || given.has(name) || !wanted.Loads(w.Settings.VouchedPlugins()) {
			continue
		}
		leaveOut := func(why error) {
			skipped = append(skipped, fmt.Sprintf("the plugin %.140s is not loaded: %v", id, why))
		}
		if forbidden := w.Settings.Bounds.CheckPlugin(name); forbidden != nil {
			leaveOut(forbidden)
			continue
		}
		dir, err := o.installPath(id, w.ProjectDir())
		if err != nil {
			leaveOut(err)
			continue
		}
		offer := s.claudeOffer(ctx, o.Home, id)
		c, err := s.borrow(ctx, dir, offer, found)
		switch {
		case err == nil:
			found = append(found, c)
		case mayHaveHooks(dir, offer):
			found.Discard()
			return nil, nil, fmt.Errorf("the plugin %s, whose hooks may be guards: %w; to run without it, set it to false in enabledPlugins", id, err)
		default:
			leaveOut(err)
		}
	}
	return found, skipped, nil
}

// installPath prefers the copy that was installed for the project, and then the user's.
func (o OfClaude) installPath(id, project string) (string, error) {
	type install struct{ InstallPath, ProjectPath string }
	var installed struct{ Plugins map[string][]install }
	if err := readClaudeList(o.Home, "installed_plugins.json", &installed); err != nil {
		return "", err
	}
	installs := slices.DeleteFunc(installed.Plugins[id], func(one install) bool { return !filepath.IsAbs(one.InstallPath) })
	if len(installs) == 0 {
		return "", fmt.Errorf("it is not installed; run `blitz plugin marketplace add` with its marketplace, and `blitz plugin install %.140s`", id)
	}
	for _, wanted := range []string{project, ""} {
		if i := slices.IndexFunc(installs, func(one install) bool { return one.ProjectPath == wanted }); i >= 0 {
			return installs[i].InstallPath, nil
		}
	}
	return installs[0].InstallPath, nil
}

// claudeOffer returns the marketplace's entry, which may stand in for a manifest. Failing that,
// it gives the plugin just its name, since its folder is named for its version.
func (s *Store) claudeOffer(ctx context.Context, home, id string) *Offer {
	name, marketplace, _ := strings.Cut(id, "@")
	var known map[string]struct{ InstallLocation string }
	_ = readClaudeList(home, "known_marketplaces.json", &known)
	// A marketplace elsewhere is no copy, and an agent may have added a hook to it.
	if dir := known[marketplace].InstallLocation; dir != "" && pathpolicy.Within(pathpolicy.Resolve(home), pathpolicy.Resolve(dir)) {
		if m, err := s.readMarketplace(ctx, address{path: dir}); err == nil {
			if i := slices.IndexFunc(m.Offers, func(offer *Offer) bool { return strings.EqualFold(offer.Name, name) }); i >= 0 {
				return m.Offers[i]
			}
		}
	}
	quoted, _ := json.Marshal(name) // Any text can be encoded.
	return &Offer{entry: foreign.Entry{"name": quoted}}
}

// readClaudeList takes a file that does not exist for an empty one.
func readClaudeList(home, name string, into any) error {
	if home == "" {
		return nil
	}
	file := filepath.Join(home, "plugins", name)
	text, err := readSmall(file)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read %s: %w", file, err)
	}
	return nil
}

func mayHaveHooks(dir string, offer *Offer) bool {
	manifest, _ := readSmall(filepath.Join(dir, ".claude-plugin", "plugin.json")) // It needs none.
	_, missing := os.Stat(filepath.Join(dir, "hooks"))
	return missing == nil || offer.entry["hooks"] != nil || strings.Contains(string(manifest), `"hooks"`)
}
