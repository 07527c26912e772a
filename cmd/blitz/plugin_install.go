package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/plugin"
	"github.com/blitz-runner/blitz/streamio"
)

type consentFlag struct {
	Yes bool `short:"y" help:"Do not ask. Without a terminal, nothing is installed unless this is given."`
}

type pluginInstallCmd struct {
	Source string  `arg:"" help:"A folder, a zip archive, an https URL, a git URL[#REF[:FOLDER]], NAME or NAME@MARKETPLACE."`
	Hash   *string `placeholder:"sha256:HEX" help:"Refuse the plugin unless it has this hash."`
	consentFlag
}

func (c *pluginInstallCmd) Run(p *process) error {
	return p.withPlugins(func(store *plugin.Store) (err error) {
		request := plugin.Request{Source: c.Source, Dir: p.dir}
		if c.Hash != nil {
			if request.Hash, err = plugin.ParseHash(*c.Hash); err != nil {
				return err
			}
		}
		return c.install(p, store, request)
	})
}

type pluginImportCmd struct {
	Agent  string `arg:"" enum:"claude,gemini" help:"claude or gemini."`
	Source string `arg:"" help:"A folder, a zip archive, an https URL or a git URL[#REF[:FOLDER]]."`
	consentFlag
}

func (c *pluginImportCmd) Run(p *process) error {
	return p.withPlugins(func(store *plugin.Store) error {
		return c.install(p, store, plugin.Request{Source: c.Source, Dir: p.dir, Import: c.Agent})
	})
}

type pluginUpdateCmd struct {
	Name string `arg:"" optional:"" help:"An installed plugin. Default: all."`
	consentFlag
}

func (c *pluginUpdateCmd) Run(p *process) error {
	return p.withPlugins(func(store *plugin.Store) error {
		records, err := store.List()
		if c.Name != "" {
			records = make([]*plugin.Record, 1)
			records[0], err = store.Find(c.Name)
		}
		if err != nil {
			return err
		} else if len(records) == 0 {
			return p.sayLine("No plugin is installed.")
		}
		for _, r := range records {
			if failure := c.install(p, store, plugin.Request{Source: r.Source, Dir: p.dir, Import: r.Import, Name: r.Name}); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s stays at %s: %w", r.Name, r.Version, failure))
			}
			if p.ctx.Err() != nil {
				break
			}
		}
		return err
	})
}

func (f consentFlag) install(p *process, store *plugin.Store, request plugin.Request) error {
	c, err := store.Fetch(p.ctx, request)
	if err != nil {
		return err
	}
	defer c.Discard()
	old, _ := store.Find(c.Name) // There may be none.
	if old != nil && old.Hash == c.Record.Hash && old.Source == c.Record.Source && store.Intact(old) {
		return p.sayLine("%s %s is up to date.", c.Name, c.Version)
	}
	review, err := reviewPlugin(p, c)
	if err != nil {
		return err
	}
	err = review.print(p)
	if old != nil {
		err = errors.Join(err, p.sayLine("It replaces %s %s from %s.", old.Name, old.Version, plugin.Shown(old.Source)))
	}
	switch {
	case err != nil:
		return err
	case f.Yes:
	case !isTerminal(p.stdin):
		return usageError("%s was not installed, since there is no terminal to ask on; read what it adds, and give --yes", c.Name)
	default:
		if err := confirm(p, "Install it?"); err != nil {
			return err
		}
	}
	if err := store.Install(c); err != nil {
		return streamio.Fail(streamio.Failed, "%s was not installed: %w", c.Name, err)
	}
	if !c.Record.Enabled {
		return p.sayLine("Installed %s %s. It is still disabled.", c.Name, c.Version)
	}
	return p.sayLine("Installed %s %s.", c.Name, c.Version)
}

type pluginShowCmd struct {
	Source string `arg:"" help:"Anything that install takes."`
	JSON   bool   `help:"Print JSON."`
}

func (c *pluginShowCmd) Run(p *process) error {
	return p.withPlugins(func(store *plugin.Store) error {
		candidate, err := store.Fetch(p.ctx, plugin.Request{Source: c.Source, Dir: p.dir})
		if err != nil {
			return err
		}
		defer candidate.Discard()
		review, err := reviewPlugin(p, candidate)
		if err != nil {
			return err
		} else if c.JSON {
			return p.printJSON(review)
		}
		return review.print(p)
	})
}

type pluginReview struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
	Source      string `json:"source"`
	Hash        string `json:"hash"`
	plugin.Review
	// Ignored are the files that will not load, and Notes what an import could not map.
	Ignored []string `json:"ignored,omitempty"`
	Notes   []string `json:"-"`
}

func reviewPlugin(p *process, c *plugin.Candidate) (*pluginReview, error) {
	ignored, err := runner.CheckPlugin(p.ctx, p.env, c.Dir)
	if err != nil {
		return nil, fmt.Errorf("with %s no run would start: %w", c.Name, err)
	}
	return &pluginReview{c.Name, c.Version, c.Description, plugin.Shown(c.Record.Source), c.Record.Hash, c.Review(), ignored, c.Notes}, nil
}

func (r *pluginReview) print(p *process) error {
	err := p.sayLine("%s %s: %.300s", r.Name, r.Version, r.Description)
	err = errors.Join(err, p.sayLine("From: %s", r.Source), p.sayLine("Hash: %s", r.Hash))
	for _, section := range []struct {
		heading string
		lines   []string
	}{
		{"Runs on this machine, outside the sandbox, or sends data elsewhere:", r.Unconfined},
		{"Runs in the sandbox without asking, or sets policy:", r.Unasked},
		{"Adds:", r.Adds},
		{"Will not load:", r.Ignored},
		{"Did not map, or works differently:", r.Notes},
	} {
		for i, line := range section.lines {
			if i == 0 {
				err = errors.Join(err, p.sayLine(""), p.sayLine("%s", section.heading))
			}
			err = errors.Join(err, p.sayLine("  %s", line))
		}
	}
	if len(slices.Concat(r.Unconfined, r.Adds)) == 0 {
		err = errors.Join(err, p.sayLine("It adds nothing."))
	}
	return errors.Join(err, p.sayLine(""))
}
