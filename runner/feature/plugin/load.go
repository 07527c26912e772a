package plugin

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/plugin/foreign"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// Given are the plugins that one run uses without installing them.
type Given []*Candidate

// Borrow copies folders or archives for a run. The agent may be able to write to
// the originals, and their hooks and servers run outside the sandbox.
func (s *Store) Borrow(ctx context.Context, paths []string) (Given, error) {
	var given Given
	for _, name := range paths {
		c, err := s.borrow(ctx, name, nil, given)
		if err != nil {
			given.Discard()
			return nil, fmt.Errorf("the plugin in %s: %w", name, err)
		}
		given = append(given, c)
	}
	return given, nil
}

// borrow copies one plugin, to stand beside others. offer may be nil.
func (s *Store) borrow(ctx context.Context, path string, offer *Offer, others Given) (*Candidate, error) {
	c, err := s.stage(ctx, address{path: path}, "", offer)
	if err != nil {
		return nil, err
	}
	c.origin = path
	c.data = filepath.Join(c.work, "data")
	// No review has shown the user what the conversion left out.
	err = foreign.RefuseLostGuards(c.Notes)
	if others.has(c.Name) {
		err = fmt.Errorf("another is also named %s; give one of them", c.Name)
	}
	if err != nil {
		c.Discard()
		return nil, err
	}
	return c, nil
}

func (g Given) has(name string) bool {
	return slices.ContainsFunc(g, func(c *Candidate) bool { return c.Name == name })
}

// Discard removes the copies.
func (g Given) Discard() {
	for _, c := range g {
		c.Discard()
	}
}

// Loads reports whether the plugin is on under some settings.
func (r *Record) Loads(choice config.Plugins) bool {
	named := func(name string) bool { return strings.EqualFold(name, r.Name) }
	return (r.Enabled || slices.ContainsFunc(choice.Enable, named)) && !slices.ContainsFunc(choice.Disable, named)
}

// Load returns the plugins of a workspace: those installed, by name, and then
// those given. It says which were left out that should have loaded. A plugin
// that is off by choice, but not by the part of it that is vouched for, keeps its guards.
func (s *Store) Load(choice, vouched config.Plugins, ofClaude OfClaude, given Given) (set Set, skipped []string, err error) {
	x, err := s.readIndex()
	if err != nil {
		return nil, nil, err
	}
	for _, name := range choice.Enable {
		if _, err := x.find(name); err != nil && !given.has(strings.ToLower(name)) {
			skipped = append(skipped, "plugins.enable: "+err.Error())
		}
	}
	turnedOff := ofClaude.turnsOff(x)
	for _, r := range x.records() {
		if !r.Loads(vouched) || slices.Contains(turnedOff, r.Name) || given.has(r.Name) {
			continue
		}
		if !s.Intact(r) {
			skipped = append(skipped, fmt.Sprintf("the plugin %s is not loaded, because its files have changed since it was installed; run `blitz plugin update %[1]s`", r.Name))
			continue
		}
		p, err := s.read(s.Dir(r))
		if err != nil {
			return nil, nil, fmt.Errorf("the plugin %s: %w; update, disable or remove it", r.Name, err)
		}
		if !r.Loads(choice) {
			if !p.keepOnlyGuards() {
				continue
			}
			skipped = append(skipped, fmt.Sprintf("the project disables the plugin %s but is not trusted, so its guardrails and the hooks that can refuse stay on; see blitz trust", r.Name))
		}
		set = append(set, p)
	}
	for _, c := range given {
		set = append(set, c.Plugin)
	}
	return set, skipped, set.makeDataFolders()
}

// keepOnlyGuards leaves of the plugin what can refuse something, and reports whether it has any.
func (p *Plugin) keepOnlyGuards() bool {
	_, err := os.Stat(filepath.Join(p.Dir, "guardrails"))
	p.components = slices.DeleteFunc(p.components, func(name string) bool { return name != "guardrails" || err != nil })
	p.hooks = slices.DeleteFunc(p.hooks, func(h hook.Hook) bool { return !h.Event.Decides() })
	p.servers = nil
	p.languages = nil
	return len(p.components)+len(p.hooks) > 0
}
