package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// override puts a file's agent, model, mode and tools in force until restore is
// called; the caller then enters the epoch. Unless the file is trusted, it can
// only tighten the mode, and its model must be of the session's provider.
// What cannot apply is passed over with a notice, unless it would have narrowed.
func (t *turn) override(o *transcript.Overrides, trusted bool) (restore func(), err error) {
	if o == nil {
		return func() {}, nil
	}
	widen, err := t.narrowTools(o)
	if err != nil {
		return func() {}, asUsageError(err)
	}
	leave, err := t.overrideAgent(o, trusted)
	undo := []func(){widen, leave}
	for _, apply := range []func(*transcript.Overrides, bool) (func(), error){t.overrideModel, t.overrideMode} {
		if back, err := apply(o, trusted); err != nil {
			t.s.notice("setting_ignored", fmt.Sprintf("%s: %v", o.From, err))
		} else if back != nil {
			undo = append(undo, back)
		}
	}
	return func() {
		for _, back := range slices.Backward(undo) {
			back()
		}
	}, err
}

func (t *turn) overrideAgent(o *transcript.Overrides, trusted bool) (restore func(), err error) {
	if o.Agent == "" {
		return func() {}, nil
	}
	found, err := t.s.findAgent(o.Agent)
	if err != nil && meansAnAgent(t.s.place.agents, o.Agent, err) {
		return func() {}, asUsageError(fmt.Errorf("%s: %w", o.From, err))
	}
	if err != nil {
		t.s.notice("setting_ignored", fmt.Sprintf("%s: agent %s is ignored: %v", o.From, o.Agent, err))
		return func() {}, nil
	}
	// A file gains nothing by naming an agent that is trusted more than it is.
	agent := *found
	agent.Trusted = agent.Trusted && trusted
	return t.becomeAgent(&agent)
}

// modelFromFile resolves a model that a file names. Unless the file is trusted,
// it must be of the session's provider, and have a price.
func (s *Session) modelFromFile(name string, trusted bool) (*provider.Model, *meter.Model, error) {
	vendor := func(name string) string {
		prefix, _, _ := strings.Cut(strings.ToLower(name), "/")
		return prefix
	}
	// A script's replies would run as if the user's own model had given them.
	if name = provider.Unalias(name); !trusted && strings.HasPrefix(vendor(name), "script") {
		return nil, nil, errors.New("a file that is not trusted cannot name a script")
	}
	resolved, metered, err := s.resolve(name, "")
	switch {
	case err != nil || trusted:
	case vendor(resolved.Name) != vendor(s.models.main.Name):
		err = errors.New("a file that is not trusted cannot change the provider")
	case meter.New(metered, nil).Unpriced() != "":
		err = errors.New("it has no known price, so no cap on cost would hold")
	}
	return resolved, metered, err
}

func (t *turn) overrideModel(o *transcript.Overrides, trusted bool) (func(), error) {
	if o.Model == "" {
		return nil, nil
	}
	m := t.s.models
	main, metered, own := m.main, m.meter, m.own
	back := func() {
		_ = t.reequip(func() error { // These tools were built before.
			m.main, m.meter, m.own = main, metered, own
			return nil
		})
	}
	err := t.reequip(func() error {
		chosen, _, err := t.s.modelFromFile(o.Model, trusted)
		if err == nil {
			err = t.s.setModel(chosen.Name, "")
		}
		if err != nil {
			return err
		}
		m.own = cmp.Or(own, main.Name)
		return m.meter.Check(t.Account.Budget)
	})
	if err != nil {
		back()
		return nil, fmt.Errorf("model %s is ignored, and %s goes on: %w", o.Model, main.Name, err)
	}
	t.s.announceModels()
	return back, nil
}

// reequip changes the model while no light command is looking at it.
func (t *turn) reequip(change func() error) error {
	t.s.asides.serving.Lock()
	defer t.s.asides.serving.Unlock()
	err := change()
	if err == nil {
		err = t.s.equip()
	}
	t.Agent, t.Gate.Tools = t.s.agent, t.s.place.tools
	return err
}

func (t *turn) overrideMode(o *transcript.Overrides, trusted bool) (func(), error) {
	s, policy := t.s, t.s.place.policy
	was, afterPlan := policy.Mode(), s.afterPlan
	mode, err := permission.ParseMode(cmp.Or(o.Mode, string(was)))
	switch {
	case err != nil || mode == was:
		return nil, err
	case mode.Within(was):
	case was == permission.Plan:
		return nil, fmt.Errorf("mode %s is ignored: no file ends plan mode", mode)
	case s.config.OnlyTighterModes:
		return nil, fmt.Errorf("mode %s is ignored: in this run a file can only tighten the mode; set the run's own", mode)
	case !trusted:
		return nil, fmt.Errorf("mode %s is ignored: a file that is not trusted, or has changed in this session, can only tighten the mode; see blitz trust", mode)
	case s.place.checkMode(mode) != nil:
		return nil, s.place.checkMode(mode)
	}
	s.afterPlan = was
	policy.SetMode(mode)
	return func() {
		// A mode that the user chose meanwhile stays.
		if s.afterPlan = afterPlan; policy.Mode() == mode {
			policy.SetMode(was)
		}
	}, nil
}

func (t *turn) narrowTools(o *transcript.Overrides) (widen func(), err error) {
	only, err := newNarrowing(t.s.place.policy, o)
	if err != nil || only.describe() == "" {
		return func() {}, err
	}
	screens := t.Gate.Screens
	t.Gate.Screens = append([]gate.Screen{only}, screens...)
	t.s.inbox.Note(only.describe())
	return func() {
		t.Gate.Screens = screens
		t.s.inbox.Note("The last prompt's list of allowed tools no longer applies.")
	}, nil
}
