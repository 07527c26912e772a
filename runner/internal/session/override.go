package session

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/terms"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// Adopt implements [ext.Control].
func (t *turn) Adopt(o *transcript.Overrides, trusted bool) error {
	t.overrides = o
	return t.override(&t.overridden, o, trusted)
}

// override puts a file's agent, model, mode and tools in force until a scope is
// closed; the caller then enters the epoch. Unless the file is trusted, it can
// only tighten the mode, and its model must be of the session's provider.
// What cannot apply is passed over with a notice, unless it would have narrowed.
func (t *turn) override(until *scope.Scope, o *transcript.Overrides, trusted bool) error {
	if o == nil {
		return nil
	}
	until.Defer(func() { _ = t.equip() }) // These tools were built before.
	if err := t.overrideTools(until, o); err != nil {
		return streamio.AsUsageError(err)
	}
	if err := t.overrideProfile(until, o, trusted); err != nil {
		return err
	}
	if o.Model != "" {
		if restore, err := t.session.Models.Borrow(o.Model, trusted, t.Account.Budget); err != nil {
			t.Notice("setting_ignored", fmt.Sprintf("%s: %v", o.From, err))
		} else {
			until.Defer(restore)
		}
	}
	if err := t.overrideMode(until, o.Mode, trusted); err != nil {
		t.Notice("setting_ignored", fmt.Sprintf("%s: %v", o.From, err))
	}
	return t.equip()
}

func (t *turn) overrideTools(until *scope.Scope, o *transcript.Overrides) error {
	only, err := gate.NewNarrowing(t.workspace.Policy, o)
	if err != nil || only.String() == "" {
		return err
	}
	notes := t.session.Seam.Inbox
	was := t.narrowings
	t.narrow(append(check.Checks{only.Check()}, was...))
	notes.Note(only.String())
	t.standingNotes = append(t.standingNotes, only.String())
	until.Defer(func() {
		t.narrow(was)
		notes.Note("The last prompt's list of allowed tools no longer applies.")
	})
	return nil
}

func (t *turn) overrideProfile(until *scope.Scope, o *transcript.Overrides, trusted bool) error {
	if o.Agent == "" {
		return nil
	}
	found, err := t.session.Features.Profile(o.Agent)
	if errors.Is(err, ext.ErrForeignAgent) {
		t.Notice("setting_ignored", fmt.Sprintf("%s: agent %s is ignored: %v", o.From, o.Agent, err))
		return nil
	}
	if err != nil {
		return streamio.AsUsageError(fmt.Errorf("%s: %w", o.From, err))
	}
	// A file gains nothing by naming an agent that is trusted more than it is.
	profile := *found
	profile.Trusted = profile.Trusted && trusted
	return t.become(until, &profile)
}

// become has the agent work as a profile, within that profile's bounds.
func (t *turn) become(until *scope.Scope, profile *ext.Profile) error {
	bounds := &transcript.Overrides{From: profile.Source, Mode: profile.Mode, Tools: profile.Tools, Disallowed: profile.DisallowedTools}
	// A flag beats a file.
	if !t.session.Models.Named() {
		bounds.Model = profile.Model
	}
	was := t.profile.Swap(profile)
	until.Defer(func() { t.profile.Store(was) })
	return t.override(until, bounds, profile.Trusted)
}

// takeOwnProfile applies --agent, or a file that replaces the default agent, and
// the profile that an unfinished turn ran as.
func (t *turn) takeOwnProfile() error {
	chosen := t.session.terms.Agent
	profile, err := t.session.Features.Profile(chosen)
	if err != nil {
		return streamio.AsUsageError(err)
	}
	if chosen != "" || profile.Source != ext.BuiltIn {
		if err := t.become(&t.overridden, profile); err != nil {
			return err
		}
	}
	if t.kept == nil {
		return nil
	}
	// The profile of a stored turn comes on top, and is not trusted to loosen anything.
	return t.overrideProfile(&t.overridden, &transcript.Overrides{From: terms.Source, Agent: t.kept.Agent()}, false)
}

func (t *turn) overrideMode(until *scope.Scope, name string, trusted bool) error {
	policy := t.workspace.Policy
	was := policy.Mode()
	mode, err := permission.ParseMode(cmp.Or(name, string(was)))
	switch {
	case err != nil || mode == was:
		return err
	case mode.Within(was):
	case was == permission.Plan:
		return fmt.Errorf("mode %s is ignored: no file ends plan mode", mode)
	case t.session.Options.OnlyTighterModes:
		return fmt.Errorf("mode %s is ignored: in this run a file can only tighten the mode; set the run's own", mode)
	case !trusted:
		return fmt.Errorf("mode %s is ignored: a file that is not trusted, or has changed in this session, can only tighten the mode; see blitz trust", mode)
	default:
		if err := t.workspace.CheckMode(mode); err != nil {
			return err
		}
	}
	until.Defer(policy.Switch(mode))
	return nil
}

// ModelName names the model of the running turn or, between turns, of the next,
// which is the profile's own if it has one.
func (s *Session) ModelName() string {
	profile, err := s.Features.Profile(s.terms.Agent)
	if err == nil && profile.Model != "" && !s.Models.Named() && s.turn.Load() == nil {
		if own, err := s.Models.FromFile(profile.Model, profile.Trusted); err == nil {
			return own.Name
		}
	}
	return s.Models.Current().Name
}
