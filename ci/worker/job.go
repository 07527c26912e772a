package worker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/internal/ledger"
	"github.com/blitz-runner/blitz/ci/publish"
	"github.com/blitz-runner/blitz/ci/stages"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

// A job is one run of a worker. It fills in its record.
type job struct {
	*Run
	*Scheduler
	folder folder
	slot   *slot
	// hash is what the worker's must be.
	hash string
	// library reads the workspace's workers, at some time after the hash was enabled.
	library func() Library
	// skip, if set, is why the job does not start.
	skip *skip
	// capped is [State.Capped].
	capped string

	worker *Worker
	terms  *Terms
	log    streamio.Sink
}

func (j *job) perform(ctx context.Context) (err error) {
	j.refused = true
	if j.worker, err = j.library().Get(j.Worker); err != nil {
		return err
	}
	if j.worker.Hash != j.hash {
		return streamio.Fail(streamio.Blocked, "%s has changed: its hash is %s, not %.64s; read it with `blitz workers show %s`, then enable it again or expect the new hash",
			strings.Join(append([]string{filepath.Dir(j.worker.File)}, j.worker.Uses...), " or "), j.worker.Hash, j.hash, j.Worker)
	}
	if j.terms, err = j.Terms(j.worker, j.Dir); err != nil {
		return err
	}
	zone, _ := j.worker.zone() // It was checked when it was read.
	day := j.Started.In(zone).Format(time.DateOnly)
	dailyCap := limits.USD(j.terms.DailyCostUSD)
	today := fmt.Sprint(day, " ", j.terms.DailyCostUSD)
	if j.capped == today {
		return &skip{fmt.Sprintf("the daily cap of %v is used up", dailyCap), streamio.MaxCost.ExitCode()}
	}
	spend, err := j.openLedger(day)
	if err != nil {
		return err
	}
	defer spend.Close()
	daily, err := spend.Fund(limits.Caps{Cost: dailyCap, CostRemedy: "that is the daily cap; raise daily_cost_usd, or wait for the next day"}, spend.Spent)
	if err != nil {
		return err
	}
	leaveFleet, err := j.joinFleet(daily)
	if err != nil {
		return err
	}
	defer leaveFleet()
	log, err := os.OpenFile(j.Log(j.Run), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	j.log = streamio.NewWriter(log)

	run := j.terms.Run
	run.Origin = j.origin()
	policy := j.terms.Settings.Workers.Policy
	run.Budget = limits.New(daily, limits.Caps{
		Cost: limits.USD(policy.MaxCostUSD), CostRemedy: "raise workers.policy.max_cost_usd",
		Steps: policy.MaxTurns, StepsRemedy: "raise workers.policy.max_turns",
	})
	j.refused = false
	err = j.work(ctx, run)
	if daily.Shortage() != nil {
		j.capped = today
	}
	return err
}

func (j *job) origin() runner.Origin { return runner.Origin{Kind: "worker", Name: j.Worker} }

// list tells `blitz runs` how the job ended, unless it was skipped.
func (j *job) list() {
	if j.Status != Skipped {
		result := &streamio.Result{SessionID: j.SessionID, Status: j.Status, Error: j.Reason}
		stages.List(runner.Config{Dir: j.Dir, Env: j.Base.Env, Origin: j.origin()}, result, j.PullURL)
	}
}

// joinFleet puts the worker's budget within the cap on all workers, if there is one.
func (j *job) joinFleet(daily *limits.Budget) (leave func(), _ error) {
	dollars := j.slot.fleet.settings.Workers.Policy.FleetDailyCostUSD
	if dollars == 0 {
		return func() {}, nil
	}
	limit := max(limits.USD(dollars), 1) // Zero would be no cap at all.
	purse, usedUp, err := j.slot.openPurse(j.Started, limit)
	if err != nil {
		return nil, err
	}
	if usedUp {
		return nil, &skip{fmt.Sprintf("the daily cap of %v on all workers is used up", limit), streamio.MaxCost.ExitCode()}
	}
	common, err := daily.DrawOn(purse, limits.Caps{Cost: limit, CostRemedy: "that is the daily cap on all workers; raise workers.policy.fleet_daily_cost_usd, or wait for the next day"})
	return func() {
		if common.Shortage() != nil {
			_ = purse.change(func(t *tally) { t.UsedUp = limit }) // Otherwise later runs start, and find out.
		}
	}, err
}

// openLedger opens a day's record of spend, and deletes those of earlier days.
func (j *job) openLedger(day string) (*ledger.Ledger, error) {
	const prefix = "spend-"
	entries, _ := os.ReadDir(string(j.folder))
	for _, entry := range entries {
		if other, ok := strings.CutPrefix(entry.Name(), prefix); ok && other < day {
			_ = os.Remove(j.folder.path(entry.Name())) // It only takes room.
		}
	}
	return ledger.Open(j.folder.path(prefix + day))
}

// work goes from the precheck to the pull request.
func (j *job) work(whole context.Context, run runner.Config) error {
	w := j.worker
	ctx, clock := limits.WithTimeout(whole, time.Duration(j.terms.Limits.Timeout), "raise limits.timeout in "+w.File+", within workers.policy.timeout")
	defer clock.Stop()
	if failed, err := j.precheck(ctx, run); err != nil {
		return err
	} else if failed != "" {
		return &skip{reason: failed}
	}
	request, err := j.pullRequest(ctx)
	if err != nil {
		return err
	}
	run.ForCommit = w.Publish.On
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	task := stages.Task{Config: &run, Prompt: w.prompt, Sink: j.watch(stop), Outer: whole}
	if w.Worktree {
		task.InScratch(j.folder.runFile(j.Number, ".patch"), nil)
	}
	if w.Publish.On {
		task.Publish = func(ctx context.Context, result *streamio.Result) error {
			if result.IsError {
				return nil
			}
			return j.publish(ctx, request)
		}
	}
	result, err := task.Run(ctx)
	j.CostUSD = result.TotalCostUSD
	j.Result = result.Result
	j.StructuredResult = result.StructuredResult
	j.FilesChanged = result.FilesChanged
	j.LeftOut = result.LeftOut
	j.Patch = result.Patch
	j.Kept = result.Kept
	return err
}

func (j *job) publish(ctx context.Context, request publish.Request) error {
	request.SessionID = j.SessionID
	outcome, err := publish.Session(ctx, request)
	for _, note := range outcome.Notes {
		_ = j.Send(&streamio.Notice{Code: "publish", Text: note}) // The record matters more.
	}
	j.PullURL = outcome.PullURL
	if err != nil {
		return fmt.Errorf("publish: %w", err)
	}
	return nil
}

// precheck describes the first of the worker's prechecks that does not exit 0.
func (j *job) precheck(ctx context.Context, run runner.Config) (failed string, err error) {
	for _, command := range j.worker.Precheck {
		outcome, err := runner.RunCommand(ctx, run, command)
		if err != nil {
			return "", fmt.Errorf("the precheck `%s`: %w", command, err)
		}
		ended := fmt.Sprintf("the precheck `%s` exited with %d", command, outcome.ExitCode)
		if err := j.Send(&streamio.Notice{Code: "precheck", Text: strings.TrimSpace(ended + "\n" + outcome.Output)}); err != nil || outcome.ExitCode != 0 {
			return ended, err
		}
	}
	return "", nil
}

// pullRequest finds a missing token or remote before anything is spent.
func (j *job) pullRequest(ctx context.Context) (publish.Request, error) {
	asked := j.worker.Publish
	if !asked.On {
		return publish.Request{}, nil
	}
	repo, err := git.Find(j.Dir)
	if err == nil {
		_, err = j.Connect(ctx, repo)
	}
	if err != nil {
		return publish.Request{}, fmt.Errorf("publish: %w", err)
	}
	return publish.Request{
		Env: j.Base.Env, Connect: j.Connect, Branch: cmp.Or(asked.Branch, j.defaultBranch(repo)),
		Base: cmp.Or(asked.Base, repo.Branch), Title: cmp.Or(asked.Title, j.worker.Description),
		Policy: ci.Policy{Fixed: true, Spelling: j.terms.Run.Spelling},
	}, nil
}

// defaultBranch names the workspace's folder too, unless that is the repository's top. Workers
// of one name in two projects of a repository would otherwise replace each other's pull request.
func (j *job) defaultBranch(repo *git.Repo) string {
	folder := strings.TrimPrefix(pathpolicy.Resolve(j.Dir), pathpolicy.Resolve(repo.WorkTree))
	return ci.BranchFor("worker " + j.Worker + " " + folder)
}

// watch logs the run's events. It stops a run whose workflow does not exist.
func (j *job) watch(stop context.CancelCauseFunc) streamio.Sink {
	return streamio.SinkFunc(func(event streamio.Event) error {
		switch event := event.(type) {
		case *streamio.Session: // Should the run die, its record still leads to the session.
			j.SessionID = event.SessionID
			_ = j.folder.save(j.Run)
		case *streamio.Notice:
			if event.Code == "no_command" {
				stop(streamio.Fail(streamio.UsageError, "there is no workflow %q; correct the name in %s", j.worker.Workflow, j.worker.File))
			}
		}
		return j.Send(event)
	})
}

// Send adds an event to the run's log.
func (j *job) Send(event streamio.Event) error {
	err := j.log.Send(event)
	if j.OnEvent != nil {
		j.OnEvent(event)
	}
	return err
}
