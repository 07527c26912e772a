package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/lsp"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/streamio"
)

// Plugins are a run's. Other features take their hooks and servers from here.
type Plugins struct {
	// dirs are those that the run loads whether or not they are installed.
	dirs     []string
	ofClaude OfClaude
	borrowed *Given
	// notBorrowed tells of the plugins that were given, or are Claude Code's, and were left out.
	notBorrowed []string
	// latest are the plugins of the workspace that was opened last, which is dir.
	latest Set
	dir    string
}

// NewPlugins takes the folders of plugins that the run loads without installing them.
func NewPlugins(dirs []string, ofClaude OfClaude) *Plugins {
	return &Plugins{dirs: dirs, ofClaude: ofClaude}
}

// Latest returns the plugins of the workspace that was opened last.
func (p *Plugins) Latest() Set { return p.latest }

// Servers returns their MCP servers.
func (p *Plugins) Servers() []mcp.Server { return p.latest.Servers(p.dir) }

// Hooks returns their hooks.
func (p *Plugins) Hooks() []hook.Hook { return p.latest.Hooks(p.dir) }

// Languages returns their language servers.
func (p *Plugins) Languages() (languages []lsp.Language) {
	for _, plugin := range p.latest {
		languages = append(languages, plugin.languages...)
	}
	return languages
}

// Place gives a hook in one of a source's files the variables of its plugin, if it is one's.
func (p *Plugins) Place(source *markdown.Source, h hook.Hook) hook.Hook {
	for _, plugin := range p.latest {
		if source.Origin == markdown.Plugin && source.Name == plugin.Name {
			return plugin.place(h, p.dir)
		}
	}
	return h
}

// Feature adds the plugins' hand-written files. It must come before the features that use the rest.
func (p *Plugins) Feature() ext.Feature {
	return ext.Feature{Open: p.open, Close: func() {
		if p.borrowed != nil {
			p.borrowed.Discard()
		}
	}}
}

func (p *Plugins) open(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
	store := NewStore(w.Options.Env)
	if p.borrowed == nil {
		borrowed, err := store.Borrow(s.Context, p.dirs)
		if err != nil {
			return ext.Parts{}, err
		}
		borrowed, overruled := p.ofClaude.withoutManaged(borrowed)
		enabled, skipped, err := store.borrowEnabled(s.Context, p.ofClaude, w, borrowed)
		if err != nil {
			borrowed.Discard()
			return ext.Parts{}, err
		}
		p.borrowed = new(append(enabled, borrowed...))
		p.notBorrowed = append(overruled, skipped...)
	}
	for _, given := range *p.borrowed {
		if err := w.Settings.Bounds.CheckPlugin(given.Name); err != nil {
			return ext.Parts{}, workspace.Forbidden("the plugin "+given.Name, err)
		}
	}
	set, skipped, err := store.Load(w.Settings.Plugins, w.Settings.VouchedPlugins(), p.ofClaude, *p.borrowed)
	if err != nil {
		return ext.Parts{}, err
	}
	set = slices.DeleteFunc(set, func(one *Plugin) bool {
		why := w.Settings.Bounds.CheckPlugin(one.Name)
		if why != nil {
			skipped = append(skipped, fmt.Sprintf("the plugin %s is not loaded: %v", one.Name, why))
		}
		return why != nil
	})
	p.latest = set
	p.dir = w.Dir
	observe := func(_ context.Context, event ext.Event) error {
		starting, isStarting := event.(ext.Starting)
		if isStarting { // No sooner, since installing the missing one opens a workspace too.
			if err := p.checkRequired(w.Settings.Bounds.RequiredPlugins(), set); err != nil {
				return err
			}
		}
		if starting.Line != nil {
			for _, one := range set {
				starting.Line.Plugins = append(starting.Line.Plugins, streamio.Plugin{Name: one.Name, Path: cmp.Or(one.origin, one.Dir)})
			}
		}
		if _, started := event.(ext.Started); started {
			for _, text := range slices.Concat(p.notBorrowed, skipped) {
				w.Notice("plugin_ignored", text)
			}
			// Nobody has seen a review of these.
			for _, c := range *p.borrowed {
				for _, note := range c.Notes {
					w.Notice("setting_ignored", "the plugin "+c.Name+": "+note)
				}
			}
			for _, text := range set.sharedServers(w.Settings.MCP.Servers) {
				w.Notice("name_collision", text)
			}
		}
		return nil
	}
	return ext.Parts{Sources: set.Sources(w.Paths, w.Temp), Observe: observe}, nil
}

// checkRequired stops a run that lacks a plugin of the policy's, or has another in its place.
func (p *Plugins) checkRequired(names []string, set Set) error {
	for _, name := range names {
		name = strings.ToLower(name)
		if p.borrowed.has(name) {
			return workspace.Forbidden("another plugin named "+name, errors.New("the policy has the installed one in plugins.enable"))
		}
		if !slices.ContainsFunc(set, func(one *Plugin) bool { return one.Name == name }) {
			return streamio.Fail(streamio.UsageError, "the policy enables the plugin %s, which is not installed or has changed since; run `blitz plugin install` or `blitz plugin update %[1]s`", name)
		}
	}
	return nil
}

// Problems reads the files of the last plugin alone, with the features of a
// workspace that has loaded it. The error is what would stop every run, and
// ignored are the files that would be left out.
func (p *Plugins) Problems(w *workspace.Workspace, features *ext.Set) (ignored []string, err error) {
	own := p.latest[len(p.latest)-1:].Sources(w.Paths, w.Temp)
	for _, kind := range features.Kinds() {
		kind.Files.Refresh(own, false)
		for _, problem := range kind.Files.Problems() {
			text := strings.ReplaceAll(problem.Error(), own[0].Dir+string(os.PathSeparator), "")
			ignored = append(ignored, text)
			if kind.Vital {
				err = errors.Join(err, errors.New(text))
			}
		}
	}
	return ignored, err
}
