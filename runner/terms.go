package runner

import (
	"cmp"
	"slices"
	"time"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// termsOf describes what restricts a turn that is about to start, or to go on.
// Settings and files are left out, since every run reads those itself.
func termsOf(t *turn) *transcript.Terms {
	s, kept := t.s, t.s.kept
	terms := &transcript.Terms{
		Setup:        maskAll(s, s.config.Setup),
		ConfineSetup: s.config.ConfineSetup && len(s.config.Setup) > 0,
		Verify:       maskAll(s, s.config.Verify),
		Protect:      maskAll(s, s.config.Protect),
		Agent:        cmp.Or(s.config.Agent, kept.Agent),
		BlockedPaths: maskAll(s, s.config.BlockedPaths),
		HiddenTools:  slices.Concat(hiddenTools(s.config), kept.HiddenTools),
		Cost:         kept.Cost,
	}
	if s.schema != nil {
		terms.Schema = string(s.masker.MaskJSON([]byte(s.schema.Text())))
	}
	if terms.Cost == nil && s.promptBudget.NeedsPrice() {
		left, _ := s.promptBudget.Left()
		terms.Cost = &transcript.CostCap{MaxUSD: left.USD(), SpentBeforeUSD: s.log.State().Spend.KnownUSD()}
	}
	own := ownLimits(t.prompt, kept)
	terms.MaxTurns = tighter(s.config.MaxTurns, own.MaxTurns)
	terms.TimeoutSeconds = tighter(s.config.Timeout, time.Duration(own.Timeout)).Seconds()
	describePolicy(s, terms)
	return terms
}

// describePolicy sets the terms that a command can change while the turn runs.
func describePolicy(s *Session, terms *transcript.Terms) {
	sources := []string{"--deny", "session", keptSource}
	for _, rule := range s.config.Rules {
		sources = append(sources, rule.Source)
	}
	terms.Mode = string(s.place.policy.Mode())
	terms.Deny = nil
	terms.Ask = nil
	for _, rule := range s.place.policy.Rules() {
		if !slices.Contains(sources, rule.Source) {
			continue
		}
		switch text := s.masker.Mask(rule.Text); rule.Outcome {
		case permission.Deny:
			terms.Deny = append(terms.Deny, text)
		case permission.Ask:
			terms.Ask = append(terms.Ask, text)
		}
	}
}

// recordPolicy stores a change to the mode or the rules of the running turn, if
// there is one.
func recordPolicy(s *Session) error {
	t := s.turn.Load()
	if t == nil || t != s.termsTurn.Load() {
		return nil
	}
	terms := s.log.State().LastTurn().Terms
	describePolicy(s, &terms)
	return s.log.Append(transcript.Entry{Terms: &terms})
}

func hiddenTools(config Config) []string {
	if config.Offer == nil {
		return nil
	}
	return slices.DeleteFunc(ToolNames(), func(name string) bool { return isOffered(config, name) })
}

func maskAll(s *Session, texts []string) []string {
	var masked []string
	for _, text := range texts {
		masked = append(masked, s.masker.Mask(text))
	}
	return masked
}

// tighter returns the lower of two limits, where zero is none.
func tighter[T int | time.Duration](a, b T) T {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
