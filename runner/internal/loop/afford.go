package loop

import (
	"context"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/internal/compact"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// A step reserves what it would cost if the cache were lost, which in a long
// conversation is far more than it does cost. So that a cap can be used all the
// same, the conversation is shortened before the run gives up.
const (
	// usedUp is the share of a cap that a run may leave unspent.
	usedUp = 0.2
	// lastShortening is the share of a cap below which nothing is shortened. From
	// usedUp down to it, that still pays for the steps in which the agent wraps up.
	lastShortening = 0.1
)

// recallCount starts the gauge from the provider's last count, if an earlier run stored one.
func (a *Agent) recallCount() {
	if a.recalled {
		return
	}
	a.recalled = true
	state := a.Log.State()
	if state.Count == nil {
		return
	}
	counted := a.request(state.Count.Messages)
	if state.Count.Epoch != state.Epoch { // The instructions and tools must count as new.
		counted.System = ""
		counted.Tools = nil
	}
	a.Meter.Recall(&a.gauge, state.Count.Model, counted, state.Count.Tokens)
}

// fitBudget shortens the conversation if the next step cannot be paid for, or if
// the last one left too little for its reply.
func (a *Agent) fitBudget(ctx context.Context, compactor *compact.Compactor, budget *limits.Budget) error {
	cost := func(messages []*model.Message) limits.Money { return a.Meter.Least(&a.gauge, a.request(messages)) }
	// Instructions come back after a compaction, so one may not be enough.
	for try := range 2 {
		left, share := budget.Spare()
		if share <= lastShortening {
			return nil
		}
		limit := left
		if a.replyCut && try == 0 {
			limit = limits.Money(float64(left) * min(usedUp/share, 1))
		}
		if cost(a.Log.Messages()) <= limit {
			return nil
		}
		if err := compactor.Afford(ctx, limit, cost); err != nil {
			return err
		}
	}
	return nil
}

// forgiveCut lets the turn go on after a reply that a cap cut short, while much of
// that cap is left: it was only reserved for the input. A second in a row ends it.
func (a *Agent) forgiveCut(err error, budget *limits.Budget) error {
	again := a.replyCut
	a.replyCut = false
	if err == nil || again || streamio.NewResult(err).Status != streamio.MaxCost {
		return err
	}
	if _, share := budget.Spare(); share <= usedUp {
		return err
	}
	a.replyCut = true
	return nil
}
