package main

import (
	"fmt"

	"github.com/blitz-runner/blitz/runner"
)

type hooksCmd struct {
	settingsFlags
}

func (c *hooksCmd) Run(p *process) error {
	if _, err := c.load(p); err != nil { // It tells of the hooks that need trust.
		return err
	}
	hooks, err := runner.Hooks(runner.Config{Dir: p.path(c.Dir), Env: p.env, TrustProject: c.TrustProject})
	if err != nil {
		return err
	}
	if c.JSON {
		return p.printJSON(hooks)
	}
	_, err = fmt.Fprint(p.stdout, inert(hooks.String()))
	return err
}
