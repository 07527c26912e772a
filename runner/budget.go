package runner

import (
	"cmp"
	"context"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// Caps are the caps on cost and steps that the configuration sets for a whole run.
func (c Config) Caps() limits.Caps {
	return limits.Caps{
		Cost: limits.USD(c.MaxCostUSD), CostRemedy: "raise --max-cost-usd",
		Steps: c.MaxTurns, StepsRemedy: "raise --max-turns",
	}
}

// openLimits sets the caps on the whole run, from the flags or else the settings.
func (s *Session) openLimits(ctx context.Context) {
	config, set := &s.config, s.place.settings.Limits
	s.givenLimits = streamio.Limits{MaxCostUSD: config.MaxCostUSD, Timeout: streamio.Duration(config.Timeout), MaxTurns: config.MaxTurns}
	config.MaxCostUSD, config.MaxTurns = cmp.Or(config.MaxCostUSD, set.MaxCostUSD), cmp.Or(config.MaxTurns, set.MaxTurns)
	config.Timeout = cmp.Or(config.Timeout, time.Duration(set.Timeout))
	s.ctx, s.clock = limits.WithTimeout(ctx, config.Timeout, "raise --timeout")
	s.budget = limits.New(config.Budget, config.Caps())
}

// newPromptBudget returns a prompt's own caps, within the defaults for what
// neither it nor the run has capped.
func (s *Session) newPromptBudget(own streamio.Limits) *limits.Budget {
	defaults := limits.Caps{
		Default:     true,
		CostRemedy:  "that is the default for one prompt; set --max-cost-usd to allow more",
		StepsRemedy: "that is the default for one prompt; set --max-turns to allow more",
	}
	if s.config.MaxCostUSD == 0 && own.MaxCostUSD == 0 {
		defaults.Cost = limits.DefaultCost
	}
	if s.config.MaxTurns == 0 && own.MaxTurns == 0 {
		defaults.Steps = limits.DefaultSteps
	}
	return limits.New(limits.New(s.budget, defaults), limits.Caps{
		Cost: limits.USD(own.MaxCostUSD), CostRemedy: "raise limits.max_cost_usd in the user line",
		Steps: own.MaxTurns, StepsRemedy: "raise limits.max_turns in the user line",
	})
}

// newKeptBudget returns the caps of a turn that an earlier run began. They lie
// within the defaults, so that no stored cap allows more than this run would.
// Money that the turn has spent stays spent, while each run gets the steps anew.
func newKeptBudget(s *Session) *limits.Budget {
	caps := limits.Caps{
		Steps:       max(s.kept.MaxTurns, 0),
		StepsRemedy: "the unfinished turn had that limit; give --max-turns to allow more",
		CostRemedy:  "that is the rest of the unfinished turn's cap; give --max-cost-usd to allow more",
	}
	if cost := s.kept.Cost; cost != nil {
		// Zero would be no cap at all.
		caps.Cost = max(limits.USD(cost.LeftUSD(s.log.State().Spend)), 1)
	}
	return limits.New(s.newPromptBudget(streamio.Limits{}), caps)
}

// ownLimits are a turn's limits on steps and time: those of its prompt or, with
// no prompt, those that it has kept.
func ownLimits(prompt *streamio.User, kept transcript.Terms) streamio.Limits {
	if prompt != nil {
		return prompt.Limits
	}
	const longest = 100 * 365 * 24 * time.Hour
	seconds := min(max(kept.TimeoutSeconds, 0), longest.Seconds())
	return streamio.Limits{MaxTurns: max(kept.MaxTurns, 0), Timeout: streamio.Duration(seconds * float64(time.Second))}
}
