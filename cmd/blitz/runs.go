package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/ci/worker"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/background"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/report"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/runs"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// tableRows is how many runs the table shows unless --limit says otherwise.
const tableRows = 50

type runsCmd struct {
	Repository []string          `group:"Filters" placeholder:"PATH|NAME" help:"Only runs in this repository: its path, or the end of that."`
	Model      []string          `group:"Filters" placeholder:"MODEL" help:"Only runs that ended on this model, with or without its provider."`
	Status     []string          `group:"Filters" placeholder:"STATUS" help:"Only runs with this status. failed is any that is over and neither succeeded nor waits; waiting is any with an open request."`
	Kind       []string          `group:"Filters" placeholder:"KIND" help:"Only runs of this kind, such as exec, background, worker or batch."`
	Day        []string          `group:"Filters" placeholder:"YYYY-MM-DD" help:"Only runs that began on this day, in local time."`
	Since      streamio.Duration `group:"Filters" placeholder:"7d" help:"Only runs that began within this time."`

	By     *string `enum:"repository,model,status,kind,day" placeholder:"FIELD" help:"Total by repository, model, status, kind or day."`
	Limit  *uint   `placeholder:"N" help:"Show only the latest N runs; 0 shows all. Totals count them all. Default: 50 in the table, all in JSON."`
	JSON   bool    `name:"json" xor:"format" help:"Write JSON."`
	Format *string `enum:"table,json,html" xor:"format" placeholder:"FORMAT" help:"table, json or html. Default: by the name of --output, else table."`
	Output string  `short:"o" placeholder:"FILE" help:"Write to this file, not to stdout."`
}

func (*runsCmd) Help() string {
	return "A filter takes several values, repeated or with commas, and a run must pass every filter."
}

func (c *runsCmd) Run(p *process) error {
	if err := c.check(); err != nil {
		return err
	}
	detached, err := backgroundStore(p)
	if err != nil {
		return err
	}
	all, unread, err := runs.NewStore(p.env.BlitzHome()).List(identifier(p, detached))
	if err != nil {
		return err
	}
	for _, err := range unread {
		p.warn("a session's runs are left out: " + err.Error())
	}
	for _, run := range all {
		addRequests(run, detached)
	}
	chosen := c.filter(p, all)
	if c.Output == "" {
		return c.write(p, chosen)
	}
	redirected := *p
	if redirected.stdout, err = os.OpenFile(p.path(c.Output), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
		return usageError("--output: %w", err)
	}
	err = c.write(&redirected, chosen)
	return errors.Join(err, redirected.stdout.Close())
}

// check refuses what would otherwise match nothing, or be ignored, without a word.
func (c *runsCmd) check() error {
	known := []string{"failed", string(runs.Running), string(runs.Waiting), string(runs.Idle), string(runs.Killed)}
	for _, status := range streamio.Statuses() {
		known = append(known, string(status))
	}
	for _, status := range c.Status {
		if !slices.Contains(known, strings.ToLower(status)) {
			return usageError("--status: %w", spelling.Unknown("status", status, known))
		}
	}
	for _, day := range c.Day {
		if _, err := time.Parse(time.DateOnly, day); err != nil {
			return usageError("--day is %q; write a date such as %s", day, time.Now().Format(time.DateOnly))
		}
	}
	if c.format() == "html" && (c.By != nil || c.Limit != nil) {
		return usageError("the page has every total and the latest runs; leave out --by and --limit")
	}
	return nil
}

func (c *runsCmd) format() string {
	switch {
	case c.Format != nil:
		return *c.Format
	case c.JSON || strings.EqualFold(filepath.Ext(c.Output), ".json"):
		return "json"
	case report.IsPageName(c.Output):
		return "html"
	}
	return "table"
}

func (c *runsCmd) filter(p *process, all []*runs.Run) []*runs.Run {
	paths := map[string]string{}
	for _, given := range c.Repository {
		// A name that is no folder would otherwise stand for the repository that the user is in.
		paths[given] = given
		if dir := pathpolicy.Resolve(p.path(given)); workspace.IsFolder(dir) {
			paths[given] = runs.RepositoryOf(dir)
		}
	}
	chosen := []*runs.Run{}
	for _, run := range all {
		passes := anyOf(c.Repository, func(given string) bool { return run.Repository == paths[given] || endsIn(run.Repository, given) }) &&
			anyOf(c.Model, func(given string) bool { return endsIn(run.Model, given) }) &&
			anyOf(c.Status, func(given string) bool { return hasStatus(run, strings.ToLower(given)) }) &&
			anyOf(c.Kind, func(given string) bool { return strings.EqualFold(run.Kind, given) }) &&
			anyOf(c.Day, func(given string) bool { return run.Day() == given }) &&
			(c.Since == 0 || time.Since(run.Started) <= time.Duration(c.Since))
		if passes {
			chosen = append(chosen, run)
		}
	}
	return chosen
}

// anyOf is true for a filter that was not given.
func anyOf(given []string, matches func(string) bool) bool {
	return len(given) == 0 || slices.ContainsFunc(given, matches)
}

// endsIn reports whether end is a name, or its last parts between slashes.
func endsIn(name, end string) bool {
	return strings.HasSuffix(strings.ToLower("/"+filepath.ToSlash(name)), strings.ToLower("/"+strings.Trim(end, "/")))
}

func hasStatus(run *runs.Run, status string) bool {
	return string(run.Status) == status || status == "failed" && run.Failed() || status == string(runs.Waiting) && len(run.Waiting) > 0
}

func (c *runsCmd) write(p *process, chosen []*runs.Run) error {
	switch format := c.format(); {
	case format == "html":
		return report.Fleet(p.stdout, chosen, secret.NewMasker(p.env, nil))
	case format == "json" && c.By != nil:
		return p.printJSON(runs.Totals(chosen, *c.By))
	case format == "json":
		return p.printJSON(c.latest(chosen, 0))
	case len(chosen) == 0:
		_, err := fmt.Fprintln(p.stderr, "No runs.")
		return err
	case c.By != nil:
		return printTotals(p, *c.By, chosen)
	}
	return printRuns(p, c.latest(chosen, tableRows), runs.Sum(chosen))
}

func (c *runsCmd) latest(chosen []*runs.Run, byDefault uint) []*runs.Run {
	limit := *cmp.Or(c.Limit, &byDefault)
	if limit == 0 {
		return chosen
	}
	return chosen[:min(limit, uint(len(chosen)))]
}

func printRuns(p *process, shown []*runs.Run, total runs.Total) error {
	err := p.printTable(func(table io.Writer) {
		fmt.Fprintln(table, "SESSION\tSTARTED\tKIND\tSTATUS\tCOST\tREPOSITORY\tABOUT")
		for _, run := range shown {
			about := cmp.Or(run.PullURL, run.Error, run.Prompt)
			if len(run.Waiting) > 0 {
				about = run.Waiting[0].ID + ": " + run.Waiting[0].Detail
			}
			fmt.Fprintf(table, "%.8s\t%s\t%s\t%s\t%s\t%s\t%s\n", textout.Line(cmp.Or(run.SessionID, "-")), run.Started.Local().Format("2006-01-02 15:04"),
				textout.Line(run.Kind+" "+run.Name), textout.Line(string(run.Status)), textout.Cost(run.CostUSD),
				textout.Line(filepath.Base(run.Repository)), textout.Defuse(textout.Line(about)))
		}
	})
	if err != nil {
		return err
	}
	if len(shown) < total.Runs {
		fmt.Fprintf(p.stderr, "These are the latest %d; --limit 0 shows all.\n", len(shown))
	}
	return p.say("%s: %d succeeded, %d failed, %d waiting; %s.", spelling.Count(total.Runs, "run"), total.Succeeded, total.Failed, total.Waiting, describeCost(total))
}

func printTotals(p *process, field string, chosen []*runs.Run) error {
	all := runs.Sum(chosen)
	all.Key = "all"
	return p.printTable(func(table io.Writer) {
		fmt.Fprintf(table, "%s\tRUNS\tSUCCEEDED\tFAILED\tWAITING\tCOST\n", strings.ToUpper(field))
		for _, total := range append(runs.Totals(chosen, field), &all) {
			fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%s\n", textout.Line(cmp.Or(total.Key, "-")), total.Runs, total.Succeeded, total.Failed, total.Waiting, describeCost(*total))
		}
	})
}

func describeCost(total runs.Total) string {
	if total.Unpriced > 0 {
		return fmt.Sprintf("%s and %s of unknown cost", textout.Cost(&total.CostUSD), spelling.Count(total.Unpriced, "run"))
	}
	return textout.Cost(&total.CostUSD)
}

// addRequests takes a background run's requests from its own record, which also has
// those of its sub-agents.
func addRequests(run *runs.Run, detached background.Store) {
	if run.Kind != "background" || !run.Live() {
		return
	}
	record, err := detached.Run(run.Name).Record()
	if err != nil || len(record.Requests) == 0 {
		return
	}
	run.Status = runs.Waiting
	run.Waiting = nil
	for _, request := range record.Requests {
		run.Waiting = append(run.Waiting, runs.Request{ID: request.ID, Detail: request.Detail})
	}
}

// identifier names the background runs and workers among the runs whose transcripts do
// not say what started them. It reads their records only if there is such a run.
func identifier(p *process, detached background.Store) func(*runs.Run) {
	known := sync.OnceValue(func() map[string]runner.Origin {
		// What cannot be read only leaves a run without its kind.
		origins := map[string]runner.Origin{}
		records, _ := detached.List()
		for _, record := range records {
			origins[record.SessionID] = runner.Origin{Kind: "background", Name: record.ID}
		}
		scheduler := &worker.Scheduler{Base: runner.Config{Env: p.env}}
		states, _ := scheduler.States()
		for _, state := range states {
			records, _ := scheduler.Runs(state.Name, state.Dir, math.MaxInt)
			for _, record := range records {
				origins[record.SessionID] = runner.Origin{Kind: "worker", Name: record.Worker}
			}
		}
		return origins
	})
	return func(run *runs.Run) {
		if origin, ok := known()[run.SessionID]; ok {
			run.Kind = origin.Kind
			run.Name = origin.Name
		}
	}
}
