package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/background"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
)

func backgroundStore(p *process) (background.Store, error) {
	if p.env.BlitzHome() == "" {
		return background.Store{}, usageError("neither HOME nor BLITZ_HOME is set; set BLITZ_HOME to a folder for Blitz's settings and state")
	}
	return background.NewStore(p.env.BlitzHome()), nil
}

type agentsCmd struct {
	JSON bool `name:"json" help:"Write JSON."`
}

func (c *agentsCmd) Run(p *process) error {
	store, err := backgroundStore(p)
	if err != nil {
		return err
	}
	records, err := store.List()
	switch {
	case err != nil:
		return err
	case c.JSON:
		return p.printJSON(records)
	case len(records) == 0:
		_, err := fmt.Fprintln(p.stderr, `No background runs. blitz --bg "…" starts one.`)
		return err
	}
	return p.printTable(func(table io.Writer) {
		fmt.Fprintln(table, "ID\tSTATE\tSTARTED\tCOST\tWORKSPACE\tPROMPT")
		for _, r := range records {
			about := r.Prompt
			if len(r.Requests) > 0 {
				about = r.Requests[0].ID + ": " + r.Requests[0].Detail
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", r.ID, describeState(r), r.Started.Local().Format("2006-01-02 15:04"),
				textout.Cost(r.CostUSD), textout.Line(r.Dir), textout.Line(about))
		}
	})
}

func describeState(record background.Record) string {
	if record.State == background.Ended && record.Status != "" {
		return string(record.Status)
	}
	return string(record.State)
}

// RunID is the argument of the commands that are about one background run.
type RunID struct {
	ID string `arg:"" help:"The run's id, or the start of it."`
}

func (r RunID) find(p *process) (background.Run, error) {
	store, err := backgroundStore(p)
	if err != nil {
		return background.Run{}, err
	}
	return store.Find(r.ID)
}

// howItEnded returns the exit status of a run that was followed to its end.
func howItEnded(run background.Run) error {
	record, err := run.Record()
	switch {
	case err != nil:
		return err
	case record.State == background.Dead:
		return errors.New(strings.TrimSpace(fmt.Sprintf("run %s died before it could say how it ended; `blitz --resume %s` goes on with its session\n%s",
			run.ID, record.SessionID, run.Stderr())))
	}
	return exitStatus(valueOf(record.ExitCode))
}

type logsCmd struct {
	RunID
	Follow bool `short:"f" help:"Go on until the run ends, and exit as it does."`
	JSON   bool `name:"json" help:"Write the JSON lines."`
}

func (c *logsCmd) Run(p *process) error {
	run, err := c.find(p)
	if err != nil {
		return err
	}
	client := run.Recorded()
	if c.Follow {
		if client, err = run.Connect(); err != nil {
			return err
		}
		client.CloseInput()
	}
	if c.JSON {
		err = relay(p, client)
	} else {
		err = client.Events(p.ctx, textout.New(p.stdout, p.stdout, logOptions(p, c.Follow)))
	}
	if ended := howItEnded(run); c.Follow || !errors.As(ended, new(exitStatus)) {
		return cmp.Or(err, ended)
	}
	return err
}

func logOptions(p *process, follow bool) textout.Options {
	options := textout.Detect(p.env, p.stdout, p.stdout)
	options.Live = options.Live && follow
	return options
}

// relay copies a run's lines to stdout.
func relay(p *process, client *background.Client) error {
	ctx, out := openOutput(p.ctx, p, "stream-json")
	err := client.Lines(ctx, func(line []byte) error {
		_, err := out.stdout.Write(line)
		return err
	})
	return cmp.Or(context.Cause(p.ctx), out.stdout.Flush(), err)
}

type attachCmd struct{ RunID }

func (c *attachCmd) Run(p *process) error {
	run, err := c.find(p)
	if err != nil {
		return err
	}
	client, err := run.Connect()
	if err != nil {
		return err
	}
	if p.hasScreen() {
		return attachREPL(p, run, client)
	}
	go func() {
		_, _ = io.Copy(client, p.stdin) // A run that has ended takes no more.
		client.CloseInput()
	}()
	if err := relay(p, client); err != nil {
		return err
	}
	return howItEnded(run)
}

type stopCmd struct{ RunID }

func (c *stopCmd) Run(p *process) error {
	run, err := c.find(p)
	if err != nil {
		return err
	}
	if err := run.Stop(p.ctx); err != nil {
		return err
	}
	record, err := run.Record()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(p.stdout, "Run %s is over: %s.\n", run.ID, describeState(record))
	return err
}
