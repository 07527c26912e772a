package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/blitz-runner/blitz/ci/worker"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

type workersCmd struct {
	Dir  string `short:"d" placeholder:"DIR" help:"The workspace. Default: the current folder. tick and serve cover all workspaces."`
	JSON bool   `name:"json" help:"Write JSON."`

	List    workersList    `cmd:"" default:"withargs" help:"List this workspace's workers, and those enabled elsewhere."`
	Show    workersShow    `cmd:"" help:"Show what a worker may do, and its hash."`
	Enable  workersEnable  `cmd:"" help:"Let a worker run, for as long as it stays as it is."`
	Disable workersDisable `cmd:"" help:"Stop a worker's later runs."`
	Start   workersRun     `cmd:"" name:"run" help:"Run a worker now."`
	Runs    workersRuns    `cmd:"" help:"List a worker's runs and skips."`
	Logs    workersLogs    `cmd:"" help:"Show what a run did."`
	Tick    workersTick    `cmd:"" help:"Run what is due, and exit."`
	Serve   workersServe   `cmd:"" help:"Tick each minute until stopped."`

	mu sync.Mutex
	// exitCode is that of the first run that failed.
	exitCode int
}

func (*workersCmd) Help() string {
	return `A worker is .agents/workers/NAME/WORKER.md, or workers/NAME/WORKER.md in BLITZ_HOME:

	---
	schedule: 30 6 * * 1-5
	limits: {max_cost_usd: 1}
	---
	List the dependencies that are out of date.`
}

// AfterApply comes before each subcommand.
func (*workersCmd) AfterApply(p *process) error {
	if p.env.BlitzHome() == "" {
		return errors.New("neither HOME nor BLITZ_HOME is set; set BLITZ_HOME to the folder of the workers' state")
	}
	return nil
}

func (c *workersCmd) workspace(p *process) string { return pathpolicy.Resolve(p.path(c.Dir)) }

func (c *workersCmd) scheduler(p *process) *worker.Scheduler {
	return &worker.Scheduler{Base: runner.Config{Env: p.env, Version: p.version}, Connect: p.connectForge, OnRun: func(run *worker.Run) {
		c.mu.Lock()
		defer c.mu.Unlock()
		// The record is kept whether or not anyone reads this.
		c.exitCode = cmp.Or(c.exitCode, run.ExitCode)
		if c.JSON {
			_ = p.printJSON(run)
		} else {
			fmt.Fprintln(p.stderr, describeRun(run))
		}
	}}
}

type workerName struct {
	Name string `arg:"" help:"The worker's folder."`
}

func (n workerName) find(p *process, parent *workersCmd) (*worker.Worker, error) {
	return worker.Load(p.env, parent.workspace(p)).Get(n.Name)
}

type workersShow struct{ workerName }

func (c *workersShow) Run(p *process, parent *workersCmd) error {
	w, err := c.find(p, parent)
	if err != nil {
		return err
	}
	terms, err := parent.scheduler(p).Terms(w, parent.workspace(p))
	if err != nil {
		return err
	}
	return printTerms(p, parent.JSON, w, terms)
}

type workersEnable struct {
	Name string `arg:"" optional:"" help:"The worker's folder."`
	All  bool   `help:"Enable every worker of the workspace, and your own."`
}

func (c *workersEnable) Run(p *process, parent *workersCmd) error {
	library := worker.Load(p.env, parent.workspace(p))
	switch {
	case c.All == (c.Name != ""):
		return usageError("give either a worker's name or --all")
	case !c.All:
		return enableWorker(p, parent, library, c.Name)
	}
	// One that is broken or forbidden does not hold back the others.
	problems := library.Problems()
	for _, w := range library.Winners() {
		problems = append(problems, enableWorker(p, parent, library, w.Name))
	}
	if len(problems) == 0 {
		return usageError("%s has no workers; write .agents/workers/NAME/WORKER.md there, or give --dir", library.Dir)
	}
	if err := errors.Join(problems...); err != nil {
		return usageError("not every worker was enabled:\n%s", err.Error())
	}
	return nil
}

func enableWorker(p *process, parent *workersCmd, library worker.Library, name string) error {
	w, err := library.Get(name)
	if err != nil {
		return err
	}
	scheduler := parent.scheduler(p)
	terms, err := scheduler.Terms(w, library.Dir)
	if err != nil {
		return err
	}
	if _, err := workspace.Survey(terms.Run.Workspace()); err != nil {
		return usageError("%s: %w", w.File, err)
	}
	if err := printTerms(p, parent.JSON, w, terms); err != nil {
		return err
	}
	state, err := scheduler.Enable(w, library.Dir)
	if err != nil {
		return err
	}
	if next := state.Next(); next.IsZero() {
		fmt.Fprintln(p.stderr, "Enabled. It has no schedule, so only `blitz workers run` starts it.")
	} else {
		fmt.Fprintf(p.stderr, "Enabled. It is due at %s, if `blitz workers tick` or `serve` runs then.\n", next.Format(minuteFormat))
	}
	// The scheduler may have keys that this shell lacks.
	if err := runner.Check(terms.Run); err != nil {
		fmt.Fprintln(p.stderr, "blitz: from here it could not start:", textout.Inert(err.Error()))
	}
	return nil
}

type workersDisable struct{ workerName }

func (c *workersDisable) Run(p *process, parent *workersCmd) error {
	err := parent.scheduler(p).Disable(c.Name, parent.workspace(p))
	if err == nil {
		fmt.Fprintln(p.stderr, "Disabled.")
	}
	return err
}

type workersRun struct {
	workerName
	ExpectHash   string `placeholder:"HASH" help:"Run it if it has this hash, enabled or not."`
	TrustProject bool   `help:"Apply the project's settings that run code or loosen rules, for this run."`
}

func (c *workersRun) Run(p *process, parent *workersCmd) error {
	w, err := c.find(p, parent)
	if err != nil {
		return err
	}
	scheduler := parent.scheduler(p)
	scheduler.Base.TrustProject = c.TrustProject
	if !parent.JSON {
		shown := textout.New(p.stdout, p.stderr, textout.Detect(p.env, p.stdout, p.stderr))
		scheduler.OnEvent = func(event streamio.Event) { _ = shown.Send(event) } // The log has it too.
	}
	err = scheduler.RunNow(p.ctx, w, parent.workspace(p), c.ExpectHash)
	return cmp.Or(err, error(exitStatus(parent.exitCode)))
}

type workersTick struct{}

func (workersTick) Run(p *process, parent *workersCmd) error {
	err := parent.scheduler(p).Tick(p.ctx)
	return cmp.Or(err, error(exitStatus(parent.exitCode)))
}

type workersServe struct{}

func (workersServe) Run(p *process, parent *workersCmd) error {
	err := parent.scheduler(p).Serve(p.ctx, func(err error) { p.warn(err.Error()) })
	return cmp.Or(context.Cause(p.ctx), err)
}

type workersRuns struct {
	workerName
	Limit int `short:"n" default:"20" help:"Show this many, the newest first."`
}

func (c *workersRuns) Run(p *process, parent *workersCmd) error {
	runs, err := c.runs(p, parent, c.Limit)
	if err != nil {
		return err
	}
	if parent.JSON {
		return p.printJSON(append([]*worker.Run{}, runs...))
	}
	return p.printTable(func(table io.Writer) {
		fmt.Fprintln(table, "RUN\tSTARTED\tSTATUS\tCOST\tNOTE")
		for _, run := range runs {
			fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", run.Number, run.Started.Format(minuteFormat), run.Status, textout.Cost(run.CostUSD), textout.Defuse(textout.Line(runNote(run))))
		}
	})
}

// runs serves a worker whose file is gone too.
func (n workerName) runs(p *process, parent *workersCmd, most int) ([]*worker.Run, error) {
	runs, err := parent.scheduler(p).Runs(n.Name, parent.workspace(p), most)
	if err == nil && len(runs) == 0 {
		_, err = n.find(p, parent)
	}
	return runs, err
}

type workersLogs struct {
	workerName
	Number int `arg:"" optional:"" name:"run" help:"The run's number. Default: the latest that was not skipped."`
}

func (c *workersLogs) Run(p *process, parent *workersCmd) error {
	runs, err := c.runs(p, parent, math.MaxInt)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(runs, func(run *worker.Run) bool {
		return run.Number == c.Number || c.Number == 0 && run.Status != worker.Skipped
	})
	if i < 0 {
		return usageError("%s has no such run; see `blitz workers runs %[1]s`", c.Name)
	}
	defer fmt.Fprintln(p.stderr, describeRun(runs[i]))
	log, err := os.Open(parent.scheduler(p).Log(runs[i]))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer log.Close()
	if parent.JSON {
		_, err := io.Copy(p.stdout, log)
		return err
	}
	shown := textout.New(p.stdout, p.stdout, textout.Detect(p.env, p.stdout, p.stdout))
	lines := streamio.NewReader(log)
	for {
		line, err := lines.Line()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if event, torn := streamio.DecodeEvent(line); torn == nil {
			err = shown.Send(event)
		}
		if err != nil {
			return err
		}
	}
}
