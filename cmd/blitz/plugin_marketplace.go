package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner/feature/plugin"
)

type marketplaceCmd struct {
	Add    marketplaceAddCmd    `cmd:"" help:"Add a marketplace."`
	List   marketplaceListCmd   `cmd:"" default:"withargs" help:"List the marketplaces and their plugins."`
	Remove marketplaceRemoveCmd `cmd:"" help:"Forget a marketplace. Its plugins stay installed."`
}

type marketplaceAddCmd struct {
	Source string `arg:"" help:"The URL or path of a marketplace.toml or Claude Code's marketplace.json, a git repository or folder that has one, or GitHub's OWNER/REPO."`
}

func (c *marketplaceAddCmd) Run(p *process) error {
	return p.withPlugins(func(store *plugin.Store) error {
		m, err := store.ReadMarketplace(p.ctx, c.Source, p.dir)
		if err != nil {
			return err
		}
		if err := store.AddMarketplace(m); err != nil {
			return err
		}
		return printMarketplace(p, m)
	})
}

type marketplaceListCmd struct {
	JSON bool `help:"Print JSON."`
}

func (c *marketplaceListCmd) Run(p *process) error {
	return p.withPlugins(func(store *plugin.Store) error {
		all, err := store.Marketplaces(p.ctx)
		for _, m := range all {
			m.Source = plugin.Shown(m.Source)
			if !c.JSON {
				err = errors.Join(err, printMarketplace(p, m))
			}
		}
		if c.JSON {
			return errors.Join(err, p.printJSON(all))
		} else if len(all) == 0 && err == nil {
			return p.sayLine("No marketplace has been added.")
		}
		return err
	})
}

func printMarketplace(p *process, m *plugin.Marketplace) error {
	return errors.Join(p.sayLine("%s: %s", m.Name, plugin.Shown(m.Source)), p.printTable(func(w io.Writer) {
		for _, offer := range m.Offers {
			fmt.Fprintf(w, "  %s@%s\t%s\t%s\n", offer.Name, m.Name, inert(textout.Line(offer.Version)), inert(textout.Line(offer.Description)))
		}
	}))
}

type marketplaceRemoveCmd struct {
	Name string `arg:"" help:"A marketplace."`
}

func (c *marketplaceRemoveCmd) Run(p *process) error {
	if err := p.withPlugins(func(store *plugin.Store) error { return store.RemoveMarketplace(c.Name) }); err != nil {
		return err
	}
	return p.sayLine("Removed the marketplace %s.", c.Name)
}
