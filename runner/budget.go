package runner

import (
	"cmp"
	"context"
	"time"

	"github.com/blitz-runner/blitz/limits"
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
