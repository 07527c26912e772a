package main

import (
	"fmt"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/hook"
)

type hooksCmd struct {
	settingsFlags
}

func (c *hooksCmd) Run(p *process) error {
	if _, err := c.load(p); err != nil { // It tells of the hooks that need trust.
		return err
	}
	inspection, err := runner.Inspect(p.ctx, runner.Config{Dir: p.path(c.Dir), Env: p.env, TrustProject: c.TrustProject})
	if err != nil {
		return err
	}
	defer inspection.Close()
	hooks := hook.Of(inspection.Workspace).List()
	if c.JSON {
		return p.printJSON(hooks)
	}
	_, err = fmt.Fprint(p.stdout, inert(hooks.String()))
	return err
}
