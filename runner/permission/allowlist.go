package permission

import (
	"fmt"
	"slices"
	"strings"
)

// An Allowlist has the only commands that may run, or the only hosts that the web
// tools may reach. It approves none, and an empty one denies all.
type Allowlist struct {
	// Name and Source say where it was written.
	Name, Source string
	// Kind is "shell" or "web", and Patterns are as in such rules.
	Kind     string
	Patterns []string

	rules []Rule
}

func (p *Policy) addAllowlist(list Allowlist, entries []Entry) error {
	for _, pattern := range list.Patterns {
		entries = append(entries, Entry{Outcome: Allow, Text: list.Kind + "(" + pattern + ")", Source: list.Source})
	}
	for _, entry := range entries {
		rules, err := p.Parse(entry)
		if err != nil {
			return err
		}
		list.rules = append(list.rules, rules...)
	}
	p.only = append(p.only, list)
	return nil
}

// unlisted says why a call does more than an allowlist has, or is "". It names what
// that has, since the model has no other way to learn which it may use.
func (p *Policy) unlisted(c *call) string {
	for _, list := range p.only {
		i := slices.IndexFunc(c.parts, func(part part) bool {
			return part.kind == kind(list.Kind) && !slices.ContainsFunc(list.rules, func(r Rule) bool { return r.covers(c, part) })
		})
		var what string
		switch {
		case kind(list.Kind) == shellKind && c.unreadable():
			what = "a command that cannot be read"
		case i >= 0:
			what, _ = p.ruleFor(c.parts[i])
		default:
			continue
		}
		var listed []string
		for _, rule := range list.rules {
			listed = append(listed, rule.Text)
		}
		has := "nothing"
		if len(listed) > 0 {
			has = "only " + strings.Join(listed, ", ")
		}
		return fmt.Sprintf("%s is not in %s (%s), which has %.1000s", what, list.Name, list.Source, has)
	}
	return ""
}
