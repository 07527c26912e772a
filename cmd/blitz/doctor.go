package main

import (
	"fmt"
	"io"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/doctor"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

type doctorCmd struct {
	settingsFlags
	Model string `short:"m" placeholder:"PROVIDER/MODEL" help:"Check this model, not the default one."`
}

func (c *doctorCmd) Run(p *process) (err error) {
	report := doctor.Examine(p.ctx, runner.Config{
		Dir: pathpolicy.Resolve(p.path(c.Dir)), StartDir: p.dir, Env: p.env, TrustProject: c.TrustProject, Model: c.Model,
	})
	if c.JSON {
		err = p.printJSON(report)
	} else {
		err = p.printTable(func(table io.Writer) {
			for _, check := range report.Checks {
				fmt.Fprintf(table, "%s\t%s\t%s\n", check.Status, check.Name, inert(check.Text))
				if check.Remedy != "" {
					fmt.Fprintf(table, "\t\t%s\n", inert(check.Remedy))
				}
			}
		})
	}
	if err == nil && !report.OK {
		return exitStatus(1)
	}
	return err
}
