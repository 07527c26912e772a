// Package terms stores what restricts a turn, and puts it in force again when a
// later run goes on with that turn.
//
// Stored terms only tighten: a flag replaces one, and nothing in a transcript can
// loosen a run. Settings and files are not stored, since every run reads those itself.
package terms

import (
	"slices"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// Terms are those that the workspace's policy does not hold.
type Terms struct {
	ext.Terms
	Schema *schema.Schema
	Agent  string
	// HiddenTools are the built-in tools that no agent is offered.
	HiddenTools []string
	Limits      streamio.Limits
	// Cost is the cap that a turn has brought from an earlier run.
	Cost *transcript.CostCap
}

// Stored returns the terms of a turn that is about to start, or to go on, as the
// transcript keeps them. budget is its prompt's, and spend the session's so far.
func (t Terms) Stored(w *workspace.Workspace, budget *limits.Budget, spend transcript.Spend) *transcript.Terms {
	stored := &transcript.Terms{
		Setup:          maskAll(w, t.Setup),
		ConfineSetup:   t.ConfineSetup && len(t.Setup) > 0,
		Verify:         maskAll(w, t.Verify),
		Protect:        maskAll(w, t.Protect),
		EscalateTo:     t.EscalateTo,
		Agent:          t.Agent,
		BlockedPaths:   maskAll(w, w.Options.BlockedPaths),
		HiddenTools:    t.HiddenTools,
		Cost:           t.Cost,
		MaxTurns:       t.Limits.MaxTurns,
		TimeoutSeconds: time.Duration(t.Limits.Timeout).Seconds(),
	}
	if t.Schema != nil {
		stored.Schema = string(w.Masker.MaskJSON([]byte(t.Schema.Text())))
	}
	if stored.Cost == nil && budget.NeedsPrice() {
		left, _ := budget.Left()
		stored.Cost = &transcript.CostCap{MaxUSD: left.USD(), SpentBeforeUSD: spend.KnownUSD()}
	}
	StorePolicy(w, stored)
	return stored
}

// StorePolicy sets the terms that a command can change while the turn runs.
func StorePolicy(w *workspace.Workspace, stored *transcript.Terms) {
	sources := []string{"--deny", "session", Source}
	for _, rule := range w.Options.Rules {
		sources = append(sources, rule.Source)
	}
	stored.Mode = string(w.Policy.Mode())
	stored.Deny = nil
	stored.Ask = nil
	for _, rule := range w.Policy.Rules() {
		if !slices.Contains(sources, rule.Source) {
			continue
		}
		switch text := w.Masker.Mask(rule.Text); rule.Outcome {
		case permission.Deny:
			stored.Deny = append(stored.Deny, text)
		case permission.Ask:
			stored.Ask = append(stored.Ask, text)
		}
	}
}

func maskAll(w *workspace.Workspace, texts []string) (masked []string) {
	for _, text := range texts {
		masked = append(masked, w.Masker.Mask(text))
	}
	return masked
}

// Tighter returns the lower of each limit on steps and time, where zero is none.
func Tighter(a, b streamio.Limits) streamio.Limits {
	return streamio.Limits{MaxTurns: lower(a.MaxTurns, b.MaxTurns), Timeout: lower(a.Timeout, b.Timeout)}
}

func lower[T int | streamio.Duration](a, b T) T {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
