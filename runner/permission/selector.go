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

// Select reads tool names, globs of them and rules, parted by commas or "|".
// A name that no tool has is kept for one that may come, unless it is a slip.
func (p *Policy) Select(source string, texts ...string) (Selector, error) {
	var s Selector
	for _, text := range Split(strings.Join(texts, ",")) {
		names := []string{text}
		if !strings.Contains(text, "(") {
			names = strings.Split(text, "|")
		}
		for _, name := range names {
			var rules []Rule
			var err error
			if isRule := strings.Contains(name, "("); isRule || !strings.ContainsAny(name, "*?[") {
				rules, err = p.Parse(Entry{Outcome: Deny, Text: name, Source: source, Foreign: !isRule})
			} else if _, err = path.Match(name, ""); err != nil {
				err = fmt.Errorf("%s: %q is not a valid glob: close each [", source, name)
			}
			if err != nil {
				return Selector{}, err
			}
			s.globs, s.rules = append(s.globs, name), append(s.rules, rules...)
		}
	}
	return s, nil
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
