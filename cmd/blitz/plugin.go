package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/plugin"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

type pluginCmd struct {
	Install     pluginInstallCmd `cmd:"" help:"Review a plugin and install it."`
	Import      pluginImportCmd  `cmd:"" help:"Convert a Claude Code plugin or a Gemini CLI extension, and install it."`
	Show        pluginShowCmd    `cmd:"" help:"Show what a source holds, and its hash, without installing it."`
	List        pluginListCmd    `cmd:"" default:"withargs" help:"List the installed plugins."`
	Enable      pluginEnableCmd  `cmd:"" help:"Load a plugin in every workspace."`
	Disable     pluginDisableCmd `cmd:"" help:"Load a plugin only where the settings enable it."`
	Update      pluginUpdateCmd  `cmd:"" help:"Fetch plugins again from where they came."`
	Remove      pluginRemoveCmd  `cmd:"" aliases:"uninstall" help:"Delete a plugin and its data."`
	Marketplace marketplaceCmd   `cmd:"" help:"Add, list and remove marketplaces."`
}

// withPlugins runs a command on the store. What goes wrong there is in the
// source or the name that was given.
func (p *process) withPlugins(run func(*plugin.Store) error) error {
	if p.env.BlitzHome() == "" {
		return usageError("there is nowhere to keep plugins: set HOME or BLITZ_HOME")
	}
	environ, err := p.networkEnv()
	if err == nil {
		err = run(plugin.NewStore(environ))
	}
	if _, hasStatus := errors.AsType[*streamio.Failure](err); err == nil || hasStatus {
		return err
	}
	return usageError("%w", err)
}

type pluginListCmd struct {
	Dir  string `short:"d" placeholder:"DIR" help:"The workspace whose settings apply. Default: the current folder."`
	JSON bool   `help:"Print JSON."`
}

type listedPlugin struct {
	plugin.Record
	Dir string `json:"dir"`
	// State is "enabled", "disabled", "changed" or "forbidden", in this workspace.
	State string `json:"state"`
}

func (c *pluginListCmd) Run(p *process) error {
	return p.withPlugins(func(store *plugin.Store) error {
		settings, err := config.Load(runner.Config{Env: p.env, Dir: p.path(c.Dir)}.Workspace().Settings())
		if err != nil {
			return err
		}
		records, err := store.List()
		if err != nil {
			return err
		}
		rows := []listedPlugin{}
		for _, r := range records {
			row := listedPlugin{*r, store.Dir(r), "enabled"}
			row.Source = plugin.Shown(r.Source)
			switch {
			case settings.Bounds.CheckPlugin(r.Name) != nil:
				row.State = "forbidden"
			case !store.Intact(r):
				row.State = "changed"
			case !r.Loads(settings.Plugins):
				row.State = "disabled"
			}
			rows = append(rows, row)
		}
		if c.JSON {
			return p.printJSON(rows)
		} else if len(rows) == 0 {
			return p.sayLine("No plugin is installed.")
		}
		return p.printTable(func(w io.Writer) {
			fmt.Fprintln(w, "NAME\tVERSION\tSTATE\tSOURCE\tDESCRIPTION")
			for _, row := range rows {
				if row.State == "enabled" && !row.Enabled || row.State == "disabled" && row.Enabled {
					row.State += " here"
				}
				fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", row.Name, row.Version, row.State, inert(row.Source), inert(textout.Line(row.Description)))
			}
		})
	})
}

type pluginName struct {
	Name string `arg:"" help:"An installed plugin."`
}

func (n pluginName) change(p *process, done string, change func(*plugin.Store) error) error {
	if err := p.withPlugins(change); err != nil {
		return err
	}
	return p.sayLine("%s %s.", done, n.Name)
}

type pluginEnableCmd struct{ pluginName }

func (c *pluginEnableCmd) Run(p *process) error {
	return c.change(p, "Enabled", func(store *plugin.Store) error { return store.Enable(c.Name, true) })
}

type pluginDisableCmd struct{ pluginName }

func (c *pluginDisableCmd) Run(p *process) error {
	return c.change(p, "Disabled", func(store *plugin.Store) error { return store.Enable(c.Name, false) })
}

type pluginRemoveCmd struct{ pluginName }

func (c *pluginRemoveCmd) Run(p *process) error {
	return c.change(p, "Removed", func(store *plugin.Store) error { return store.Remove(c.Name) })
}
