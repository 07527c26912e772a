package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/ci/worker"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/permission"
)

const minuteFormat = "2006-01-02 15:04 MST"

type workersList struct{}

// A workerRow's State is disabled, enabled, changed, or broken if it cannot be read.
type workerRow struct {
	Name     string      `json:"name"`
	Dir      string      `json:"dir"`
	State    string      `json:"state"`
	Schedule string      `json:"schedule,omitempty"`
	Hash     string      `json:"hash,omitempty"`
	Next     time.Time   `json:"next,omitzero"`
	Last     *worker.Run `json:"last_run,omitempty"`
}

func (workersList) Run(p *process, parent *workersCmd) error {
	scheduler := parent.scheduler(p)
	here := worker.Load(p.env, parent.workspace(p))
	states, err := scheduler.States()
	states = slices.DeleteFunc(states, func(state worker.State) bool { return state.Hash == "" })
	for _, w := range here.Winners() {
		if !slices.ContainsFunc(states, func(state worker.State) bool { return state.Name == w.Name && state.Dir == here.Dir }) {
			states = append(states, worker.State{Name: w.Name, Dir: here.Dir, Timing: w.Timing})
		}
	}
	slices.SortFunc(states, func(a, b worker.State) int { return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.Name, b.Name)) })
	rows := []workerRow{}
	problems := append(here.Problems(), err)
	for _, state := range states {
		row := workerRow{Name: state.Name, Dir: state.Dir, State: "broken", Schedule: state.Schedule, Next: state.Next()}
		if w, err := worker.Load(p.env, state.Dir).Get(state.Name); err == nil {
			row.Hash = w.Hash
			row.State = cmp.Or(map[string]string{"": "disabled", w.Hash: "enabled"}[state.Hash], "changed")
		}
		runs, err := scheduler.Runs(state.Name, state.Dir, 1)
		row.Last = cmp.Or(runs...)
		rows = append(rows, row)
		problems = append(problems, err)
	}
	if err = printWorkers(p, parent.JSON, rows); err == nil && errors.Join(problems...) != nil {
		return usageError("%w", errors.Join(problems...))
	}
	return err
}

func printWorkers(p *process, asJSON bool, rows []workerRow) error {
	switch {
	case asJSON:
		return p.printJSON(rows)
	case len(rows) == 0:
		_, err := fmt.Fprintln(p.stderr, "No workers. `blitz workers --help` shows how to write one.")
		return err
	}
	return p.printTable(func(table io.Writer) {
		fmt.Fprintln(table, "NAME\tSTATE\tSCHEDULE\tNEXT\tLAST\tWORKSPACE")
		for _, row := range rows {
			next := "-"
			last := "-"
			if !row.Next.IsZero() {
				next = row.Next.Format(minuteFormat)
			}
			if row.Last != nil {
				last = string(row.Last.Status)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", textout.Line(row.Name), row.State, textout.Line(cmp.Or(row.Schedule, "-")), next, last, textout.Inert(row.Dir))
		}
	})
}

// workerTerms is all that a person agrees to by enabling a worker.
type workerTerms struct {
	Name string `json:"name"`
	File string `json:"file"`
	Dir  string `json:"dir"`
	Hash string `json:"hash"`
	worker.Timing
	Model             string   `json:"model,omitempty"`
	Agent             string   `json:"agent,omitempty"`
	Workflow          string   `json:"workflow,omitempty"`
	Uses              []string `json:"uses,omitempty"`
	Mode              string   `json:"permission_mode"`
	Allow             []string `json:"allow,omitempty"`
	Deny              []string `json:"deny,omitempty"`
	Hosts             []string `json:"allow_hosts,omitempty"`
	Precheck          []string `json:"precheck,omitempty"`
	Setup             []string `json:"setup,omitempty"`
	Verify            []string `json:"verify,omitempty"`
	Protect           []string `json:"protect,omitempty"`
	MaxCostUSD        float64  `json:"max_cost_usd"`
	DailyCostUSD      float64  `json:"daily_cost_usd,omitempty"`
	FleetDailyCostUSD float64  `json:"fleet_daily_cost_usd,omitempty"`
	MaxTurns          int      `json:"max_turns"`
	Timeout           string   `json:"timeout"`
	Worktree          bool     `json:"worktree"`
	Publish           bool     `json:"publish"`
	Prompt            string   `json:"prompt"`
	// Options are those that the file sets and that have no field above, by their keys.
	Options map[string]any `json:"options,omitempty"`
}

func printTerms(p *process, asJSON bool, w *worker.Worker, terms *worker.Terms) error {
	run := terms.Run
	settings := terms.Settings
	// A project's policy that does not apply must not be taken for one that does.
	for _, warning := range settings.Warnings {
		p.warn(warning.String())
	}
	rules := map[permission.Outcome][]string{permission.Allow: slices.Clone(run.Allow), permission.Deny: slices.Clone(run.Deny)}
	for _, rule := range settings.Rules {
		rules[rule.Outcome] = append(rules[rule.Outcome], rule.Text)
	}
	t := workerTerms{
		Name: w.Name, File: w.File, Dir: run.Dir, Hash: w.Hash, Timing: w.Timing, Model: cmp.Or(run.Model, settings.Model), Agent: run.Agent, Workflow: w.Workflow, Uses: w.Uses,
		Mode: run.PermissionMode, Allow: rules[permission.Allow], Deny: rules[permission.Deny], Hosts: slices.Concat(run.AllowHosts, settings.Sandbox.AllowHosts),
		Precheck: w.Precheck, Setup: run.Setup, Verify: run.Verify, Protect: run.Protect, Worktree: w.Worktree, Publish: w.Publish.On, Prompt: w.Prompt,
		MaxCostUSD: terms.Limits.MaxCostUSD, DailyCostUSD: terms.DailyCostUSD, MaxTurns: terms.Limits.MaxTurns, Timeout: terms.Limits.Timeout.String(),
	}
	t.FleetDailyCostUSD = settings.Workers.Policy.FleetDailyCostUSD
	t.Options = otherOptions(&run)
	if settings.Sandbox.AllowNetwork {
		t.Hosts = []string{"*"}
	}
	if asJSON {
		return p.printJSON(t)
	}
	return p.printTable(t.write)
}

// otherOptions keeps any option that a worker can set from going unseen by whoever enables it.
func otherOptions(run *runner.Config) map[string]any {
	shown := []string{"model", "agent", "permission_mode", "allow_hosts", "setup", "verify", "protect"}
	others := map[string]any{}
	for _, o := range option.Of[runner.Config](option.Worker).Under(option.Worker, "") {
		key := o.Spelling(option.Worker)
		if value := o.In(run); !value.IsZero() && !slices.Contains(shown, key) {
			others[key] = value.Interface()
		}
	}
	return others
}

func (t workerTerms) write(table io.Writer) {
	row := func(label string, values ...string) {
		for _, value := range values {
			for line := range strings.Lines(value) {
				fmt.Fprintf(table, "%s\t%s\n", label, inert(strings.ReplaceAll(strings.TrimRight(line, "\n"), "\t", " ")))
				label = ""
			}
		}
	}
	either := func(is bool, yes, no string) string { return map[bool]string{true: yes, false: no}[is] }
	row("Worker", t.Name+" ("+t.File+")")
	row("Hash", t.Hash)
	row("Schedule", either(t.Schedule == "", "none", t.Schedule+" in "+t.Timezone+either(t.CatchUp, "", ", never late")))
	row("Works in", either(t.Worktree, "a new worktree of ", "")+t.Dir)
	row("Model", t.Model)
	row("Agent", t.Agent)
	row("Workflow", t.Workflow)
	row("Also pinned", t.Uses...)
	row("Mode", t.Mode)
	row("Allowed", t.Allow...)
	row("Denied", t.Deny...)
	row("Hosts", cmp.Or(strings.Join(t.Hosts, ", "), "none"))
	row("Precheck", t.Precheck...)
	row("Setup", t.Setup...)
	row("Verify", t.Verify...)
	row("Protect", t.Protect...)
	for _, key := range slices.Sorted(maps.Keys(t.Options)) {
		values, isList := t.Options[key].([]string)
		if !isList {
			values = []string{fmt.Sprint(t.Options[key])}
		}
		row(strings.ToUpper(key[:1])+strings.ReplaceAll(key[1:], "_", " "), values...)
	}
	row("Each run", fmt.Sprintf("at most %s, %d steps and %s", textout.Cost(&t.MaxCostUSD), t.MaxTurns, t.Timeout))
	row("Each day", either(t.DailyCostUSD > 0, "at most "+textout.Cost(&t.DailyCostUSD), "no cap"))
	row("All workers", either(t.FleetDailyCostUSD > 0, "at most "+textout.Cost(&t.FleetDailyCostUSD)+" a day", ""))
	row("Publishes", either(t.Publish, "one pull request, which later runs update", "nothing"))
	row("Prompt", t.Prompt)
}

func describeRun(run *worker.Run) string {
	line := fmt.Sprintf("%s in %s, run %d: %s · %s", run.Worker, run.Dir, run.Number, run.Status, textout.Cost(run.CostUSD))
	if note := runNote(run); note != "" {
		line += " · " + note
	}
	return inert(line)
}

func runNote(run *worker.Run) string {
	notes := []string{run.Reason, cmp.Or(run.PullURL, run.Patch), run.NotifyError}
	if run.Kept != "" {
		notes = append(notes, "more of its work is in "+run.Kept)
	}
	if run.Missed > 0 {
		notes = append(notes, fmt.Sprintf("earlier times missed: %d", run.Missed))
	}
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), " · ")
}
