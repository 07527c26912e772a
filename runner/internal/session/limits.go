package session

import (
	"cmp"
	"context"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/internal/terms"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// Limits are a run's deadline and budgets.
type Limits struct {
	// Run has the caps on the whole run, from the flags or else the settings.
	Run    streamio.Limits
	Budget *limits.Budget

	// ctx ends with the caller's context, at the deadline, or with stop.
	ctx   context.Context
	stop  context.CancelCauseFunc
	clock *limits.Clock
	// prompt is shared by the latest prompt and the turns that Blitz starts after it.
	prompt   *limits.Budget
	spelling option.Spelling
}

// RunCaps are the caps on cost and steps that some limits set for a whole run.
func RunCaps(run streamio.Limits, spelling option.Spelling) limits.Caps {
	return limits.Caps{
		Cost:        limits.USD(run.MaxCostUSD),
		CostRemedy:  "raise " + spelling.Of("max-cost-usd"),
		Steps:       run.MaxTurns,
		StepsRemedy: "raise " + spelling.Of("max-turns"),
	}
}

// runLimits takes each limit from the flags or else the settings, and no higher than the policy's.
func runLimits(given streamio.Limits, settings *config.Loaded) streamio.Limits {
	most, _ := settings.Bounds.Limits()
	return streamio.Limits{
		MaxCostUSD: atMost(cmp.Or(given.MaxCostUSD, settings.Limits.MaxCostUSD), most.MaxCostUSD),
		MaxTurns:   atMost(cmp.Or(given.MaxTurns, settings.Limits.MaxTurns), most.MaxTurns),
		Timeout:    atMost(cmp.Or(given.Timeout, settings.Limits.Timeout), most.Timeout),
	}
}

// atMost leaves zero as it is, so that a high bound does not lift a prompt's default.
func atMost[T ~int | ~int64 | ~float64](asked, bound T) T { return min(asked, cmp.Or(bound, asked)) }

// caps are the run's or, where those are no lower, the policy's.
func (l *Limits) caps(bounds config.Bounds) limits.Caps {
	caps := RunCaps(l.Run, l.spelling)
	most, remedies := bounds.Limits()
	if cmp.Or(l.Run.MaxCostUSD, most.MaxCostUSD) == most.MaxCostUSD && most.MaxCostUSD > 0 {
		caps.Cost = max(limits.USD(most.MaxCostUSD), 1) // Zero would be no cap at all.
		caps.CostRemedy = remedies["max_cost_usd"]
	}
	if cmp.Or(l.Run.MaxTurns, most.MaxTurns) == most.MaxTurns && most.MaxTurns > 0 {
		caps.Steps = most.MaxTurns
		caps.StepsRemedy = remedies["max_turns"]
	}
	return caps
}

func newLimits(ctx context.Context, options Options, w *workspace.Workspace) *Limits {
	l := &Limits{Run: runLimits(options.Terms.Limits, w.Settings), spelling: options.Workspace.Spelling}
	ctx, l.clock = w.WithTimeout(ctx, time.Duration(l.Run.Timeout))
	l.ctx, l.stop = context.WithCancelCause(ctx)
	l.Budget = limits.New(options.Budget, l.caps(w.Settings.Bounds))
	l.prompt = l.forPrompt(streamio.Limits{})
	return l
}

// PromptBudget is the budget of a run's first prompt, for work that needs no session.
func PromptBudget(given streamio.Limits, settings *config.Loaded) *limits.Budget {
	l := &Limits{Run: runLimits(given, settings)}
	l.Budget = limits.New(nil, l.caps(settings.Bounds))
	return l.forPrompt(streamio.Limits{})
}

// forPrompt returns a prompt's own caps, within the defaults for what neither it
// nor the run has capped.
func (l *Limits) forPrompt(own streamio.Limits) *limits.Budget {
	defaults := limits.Caps{
		Default:     true,
		CostRemedy:  "that is the default for one prompt; set " + l.spelling.Of("max-cost-usd") + " to allow more",
		StepsRemedy: "that is the default for one prompt; set " + l.spelling.Of("max-turns") + " to allow more",
	}
	if l.Run.MaxCostUSD == 0 && own.MaxCostUSD == 0 {
		defaults.Cost = limits.DefaultCost
	}
	if l.Run.MaxTurns == 0 && own.MaxTurns == 0 {
		defaults.Steps = limits.DefaultSteps
	}
	return limits.New(limits.New(l.Budget, defaults), limits.Caps{
		Cost:        limits.USD(own.MaxCostUSD),
		CostRemedy:  "raise " + l.spelling.OfPrompt("max-cost-usd"),
		Steps:       own.MaxTurns,
		StepsRemedy: "raise " + l.spelling.OfPrompt("max-turns"),
	})
}

// forKept returns the caps of a turn that an earlier run began. They lie within
// the defaults, so that no stored cap allows more than this run would. Money that
// the turn has spent stays spent, while each run gets the steps anew.
func (l *Limits) forKept(kept terms.Terms, spend transcript.Spend) *limits.Budget {
	caps := limits.Caps{
		Steps:       kept.Limits.MaxTurns,
		StepsRemedy: "the unfinished turn had that limit; give " + l.spelling.Of("max-turns") + " to allow more",
		CostRemedy:  "that is the rest of the unfinished turn's cap; give " + l.spelling.Of("max-cost-usd") + " to allow more",
	}
	if kept.Cost != nil {
		// Zero would be no cap at all.
		caps.Cost = max(limits.USD(kept.Cost.LeftUSD(spend)), 1)
	}
	return limits.New(l.forPrompt(streamio.Limits{}), caps)
}
