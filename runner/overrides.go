package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/gate"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/prompts"
	"github.com/blitz-runner/blitz/runner/transcript"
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
	undo := []func(){widen}
	for _, apply := range []func(*transcript.Overrides, bool) (func(), error){t.overrideAgent, t.overrideModel, t.overrideMode} {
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
	}, nil
}

func (*turn) overrideAgent(o *transcript.Overrides, _ bool) (func(), error) {
	if o.Agent == "" {
		return nil, nil
	}
	return nil, fmt.Errorf("agent %s is ignored: there is no such agent", o.Agent)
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
	vendor := func(name string) string {
		prefix, _, _ := strings.Cut(strings.ToLower(name), "/")
		return prefix
	}
	err := t.reequip(func() error {
		name := provider.Unalias(o.Model)
		// A script's replies would run as if the user's own model had given them.
		if !trusted && strings.HasPrefix(vendor(name), "script") {
			return errors.New("a file that is not trusted cannot name a script")
		}
		switch err := t.s.setModel(name, ""); {
		case err != nil:
			return err
		case !trusted && vendor(m.main.Name) != vendor(main.Name):
			return errors.New("a file that is not trusted cannot change the provider")
		case !trusted && m.meter.Unpriced() != "":
			return errors.New("it has no known price, so no cap on cost would hold")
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
	if o.Tools == nil {
		return func() {}, nil
	}
	only := &narrowing{policy: t.s.place.policy, list: cmp.Or(strings.Join(o.Tools, ", "), "none")}
	for _, text := range o.Tools {
		rules, err := only.policy.Parse(permission.Entry{Outcome: permission.Allow, Text: text, Source: o.From, Foreign: true})
		if err != nil {
			return nil, err
		}
		only.rules = append(only.rules, rules...)
	}
	screens := t.Gate.Screens
	t.Gate.Screens = append([]gate.Screen{only}, screens...)
	t.s.inbox.Note("For this prompt, only these tools are allowed: " + only.list + ".")
	return func() {
		t.Gate.Screens = screens
		t.s.inbox.Note("The last prompt's list of allowed tools no longer applies.")
	}, nil
}

// A narrowing refuses the calls that its rules do not cover. It allows nothing:
// the rest are decided as ever.
type narrowing struct {
	policy *permission.Policy
	rules  []permission.Rule
	list   string
}

func (n *narrowing) Look(_ context.Context, stage gate.Stage, call gate.Call) (gate.Ruling, error) {
	// These act on nothing but the conversation, or a command that was allowed.
	harmless := []string{"todo", "shell_output", "kill_shell", "ask_user_question", "exit_plan_mode", prompts.ActivateTool, "search_mcp_tools"}
	if call.Name == prompts.ScriptTool {
		call.Effect.Skill = "" // A rule for its command is enough.
	}
	if stage != gate.Before || slices.Contains(harmless, call.Name) || n.policy.Covers(n.rules, call.Effect) {
		return gate.Ruling{}, nil
	}
	return gate.Ruling{Outcome: permission.Deny, By: "allowed-tools", Reason: "for this prompt, the allowed tools are " + n.list}, nil
}
