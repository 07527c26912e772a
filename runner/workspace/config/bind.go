package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/permission"
)

// A binding says what a key means in a policy.
type binding string

const (
	// wins is the policy's value beating all others, or its items joining theirs.
	wins binding = ""
	// ceiling is the most that may be asked for. Of oneof's words the first is the least.
	ceiling binding = "ceiling"
	// only is a list of all that the same list may hold elsewhere. It grants none of that.
	only binding = "only"
	// beside holds together with what the settings say, and never enters them.
	beside binding = "beside"
)

func (k key) binding() binding {
	if class(k.tag.Get("project")) == lower {
		return ceiling
	}
	return binding(k.tag.Get("policy"))
}

// bind makes the settings keep to a policy, and warns of each that gives way.
func (l *Loaded) bind(policy *policyFile) {
	l.applied = slices.DeleteFunc(l.applied, func(s setting) bool {
		err := l.Bounds.checkSetting(policy, s)
		if err != nil {
			l.overrule(s, err)
		}
		return err != nil
	})
	l.Settings = withDeclared(defaults(), l.options.Declared)
	for _, s := range l.applied {
		s.store(&l.Settings)
	}
	for _, bound := range policy.settings {
		switch bound.binding() {
		case ceiling:
			l.keepUnder(bound)
		case wins:
			// Where there is a choice of models, the policy's own is only the default.
			isDefault := bound.String() == "model" && !policy.pinsModel && l.Model != ""
			if !isDefault {
				l.replace(bound, fmt.Errorf("the policy sets it (%s)", bound.source))
			}
		case only, beside:
			// These grant nothing, so the settings stay as they are.
		}
	}
}

// checkSetting refuses an item that the policy does not list, a price that would hide
// spend from its cap, and the disabling of its own plugin.
func (b Bounds) checkSetting(policy *policyFile, s setting) error {
	if source := policy.capsCost(); source != "" && s.path[0] == "pricing" && strings.HasSuffix(s.name(), "_per_mtok") {
		return ownPrices(source)
	}
	if s.String() == "plugins.disable" {
		return policy.checkDisabling(s.value.String())
	}
	if s.binding() == only {
		return b.checkItem(policy, s.String(), s.value.String())
	}
	return nil
}

func (l *Loaded) keepUnder(bound setting) {
	inForce := bound.in(l.Settings)
	if inForce.IsZero() {
		inForce = bound.in(withDeclared(ceilings(), l.options.Declared))
	}
	err := bound.admit(inForce)
	if err == nil {
		return
	}
	if loosest, isMode := bound.value.Interface().(permission.Mode); isMode && !inForce.IsZero() {
		bound.value = reflect.ValueOf(permission.Mode(inForce.String()).AtMost(loosest))
	}
	l.replace(bound, err)
}

// admit refuses a value above a ceiling. A zero that is no boolean is no limit at all.
func (s setting) admit(value reflect.Value) error {
	var within bool
	switch loosest, isMode := s.value.Interface().(permission.Mode); {
	case value.Kind() == reflect.Bool:
		if value.Bool() && !s.value.Bool() {
			return fmt.Errorf("the policy has %s = false (%s)", s, s.source)
		}
		within = true
	case value.IsZero():
	case isMode:
		within = permission.Mode(value.String()).Within(loosest)
	default:
		within = s.rank(value) <= s.rank(s.value)
	}
	if !within {
		return fmt.Errorf("the policy allows at most %s (%s)", s.shown(), s.source)
	}
	return nil
}

// replace applies a policy's setting, and warns of another value that gives way to it.
func (l *Loaded) replace(bound setting, why error) {
	for _, s := range l.applied {
		if !s.isList() && slices.Equal(s.path, bound.path) && !reflect.DeepEqual(s.value.Interface(), bound.value.Interface()) {
			l.overrule(s, why)
		}
	}
	l.apply(bound)
}

func (l *Loaded) overrule(s setting, why error) {
	l.ignore(s.source, fmt.Sprintf("%s is ignored: %v", s.shown(), why), AskThePolicy)
}
