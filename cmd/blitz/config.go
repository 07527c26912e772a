package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// settingsFlags choose the settings that a subcommand looks at.
type settingsFlags struct {
	Dir          string `short:"d" placeholder:"DIR" help:"The workspace. Default: the current folder."`
	TrustProject bool   `help:"Look at it as a run with --trust-project would."`
	JSON         bool   `name:"json" help:"Write JSON."`
}

func (f settingsFlags) options(p *process) config.Options {
	return runner.Config{Env: p.env, Dir: p.path(f.Dir), TrustProject: f.TrustProject}.Workspace().Settings()
}

// load reads the settings, and says on stderr what does not apply.
func (f settingsFlags) load(p *process) (*config.Loaded, error) {
	loaded, err := config.Load(f.options(p))
	if err != nil {
		return nil, err
	}
	for _, warning := range loaded.Warnings {
		p.warn(warning.String())
	}
	return loaded, nil
}

// networkEnv is the environment for a subcommand that connects without a session.
func (p *process) networkEnv() (env.List, error) { return runner.NetworkEnv(p.env, p.dir) }

type scopeFlag struct {
	Scope config.Scope `enum:"user,project,local" default:"user" help:"Which file: user, project, or local (the project's that is kept out of git)."`
}

type configCmd struct {
	settingsFlags

	Show configShow `cmd:"" default:"1" help:"List the settings in force, with their sources."`
	Get  configGet  `cmd:"" help:"Print one setting."`
	Set  configSet  `cmd:"" help:"Change one setting, keeping the file's comments."`
	Path configPath `cmd:"" help:"Print where a settings file is."`
}

func (c *configCmd) values(p *process, key string) ([]config.Value, error) {
	loaded, err := c.load(p)
	if err != nil {
		return nil, err
	}
	return loaded.Values(key)
}

func printValues(p *process, values []config.Value) error {
	return p.printTable(func(table io.Writer) {
		for _, value := range values {
			fmt.Fprintf(table, "%s\t# %s\n", inert(value.String()), inert(value.Origin()))
		}
	})
}

type configShow struct{}

func (configShow) Run(p *process, parent *configCmd) error {
	values, err := parent.values(p, "")
	if err != nil {
		return err
	}
	if parent.JSON {
		return p.printJSON(values)
	}
	return printValues(p, values)
}

type configGet struct {
	Key string `arg:"" help:"A dotted key, such as sandbox.shell."`
}

func (c *configGet) Run(p *process, parent *configCmd) error {
	values, err := parent.values(p, c.Key)
	if !parent.JSON && !parent.options(p).IsTable(c.Key) {
		// A script would take a bare bound for the value. The [policy] table has no other.
		values = slices.DeleteFunc(values, func(v config.Value) bool { return v.Bound && !strings.HasPrefix(v.Key, "policy.") })
	}
	switch {
	case err != nil:
		return err
	case len(values) == 0:
		return fmt.Errorf("%s is not set", c.Key)
	case parent.JSON:
		return p.printJSON(values)
	case parent.options(p).IsTable(c.Key):
		return printValues(p, values)
	}
	for _, value := range values {
		if _, err := fmt.Fprintln(p.stdout, inert(fmt.Sprint(value.Value))); err != nil {
			return err
		}
	}
	return nil
}

type configSet struct {
	scopeFlag
	Key   string `arg:"" help:"A dotted key, such as limits.max_cost_usd."`
	Value string `arg:"" help:"The value. A list takes one item, or a form such as [\"a\", \"b\"]."`
}

func (c *configSet) Run(p *process, parent *configCmd) error {
	if err := config.Set(parent.options(p), c.Scope, c.Key, c.Value, runner.ToolNames()); err != nil {
		return err
	}
	_, err := parent.load(p) // It may not apply yet, or the file be wrong elsewhere.
	return err
}

type configPath struct{ scopeFlag }

func (c *configPath) Run(p *process, parent *configCmd) error {
	path, err := config.Path(parent.options(p), c.Scope)
	if err != nil {
		return err
	}
	if parent.JSON {
		return p.printJSON(path)
	}
	_, err = fmt.Fprintln(p.stdout, path)
	return err
}
