package permission

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// A Selector picks the calls that a hook or a guardrail is about. The zero
// value picks all.
type Selector struct {
	globs []string
	rules []Rule
}

// SelectNames reads names and globs of them, parted by commas or "|".
func SelectNames(source string, texts ...string) (Selector, error) {
	var s Selector
	for _, text := range Split(strings.Join(texts, ",")) {
		if strings.Contains(text, "(") {
			s.globs = append(s.globs, text)
		} else if _, err := path.Match(text, ""); err != nil {
			return Selector{}, fmt.Errorf("%s: %q is not a valid glob: close each [", source, text)
		} else {
			s.globs = append(s.globs, strings.Split(text, "|")...)
		}
	}
	return s, nil
}

// Select is [SelectNames] for tools, among which rules may stand. A name that no
// tool has is kept for one that may come, unless it is a slip.
func (p *Policy) Select(source string, texts ...string) (Selector, error) {
	s, err := SelectNames(source, texts...)
	for _, name := range s.globs {
		if isRule := strings.Contains(name, "("); isRule || !strings.ContainsAny(name, "*?[") {
			rules, err := p.Parse(Entry{Outcome: Deny, Text: name, Source: source, Foreign: !isRule})
			if err != nil {
				return Selector{}, err
			}
			s.rules = append(s.rules, rules...)
		}
	}
	return s, err
}

// Names reports whether a tool, or anything else with a name, is picked by it.
func (s Selector) Names(name string) bool {
	return len(s.globs) == 0 || slices.ContainsFunc(s.globs, func(glob string) bool {
		matches, _ := path.Match(glob, name)
		return matches
	})
}

// Matches reports whether a call is picked, or could be.
func (s Selector) Matches(effect Effect) bool {
	return s.Names(effect.Tool) || slices.ContainsFunc(s.rules, func(r Rule) bool { return r.Matches(effect) })
}

// Covers reports whether a call does nothing but what is picked, as it must
// before a decision about the one is taken to allow the other.
func (s Selector) Covers(effect Effect) bool {
	return s.Names(effect.Tool) || len(s.rules) > 0 && s.rules[0].policy.Covers(s.rules, effect)
}

// ChangesProtected reports whether a call writes or deletes a protected path.
func (p *Policy) ChangesProtected(effect Effect) bool {
	return slices.ContainsFunc(p.split(effect).parts, func(part part) bool { return part.protected })
}
