package permission

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/permission/shellscan"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// An Entry is a rule, or a list of rules, as it was written.
type Entry struct {
	// Outcome is Allow, Ask or Deny.
	Outcome Outcome `json:"outcome"`
	Text    string  `json:"rule"`
	// Source says where it came from: a file and line, a flag, or "session".
	Source string `json:"source"`
	// Foreign marks one written for another agent, whose tools Blitz may lack.
	Foreign bool `json:"-"`
}

// Entries gives the same outcome and source to several texts.
func Entries(outcome Outcome, source string, texts ...string) []Entry {
	entries := make([]Entry, len(texts))
	for i, text := range texts {
		entries[i] = Entry{Outcome: outcome, Text: text, Source: source}
	}
	return entries
}

// A Rule is one parsed rule. [Policy.Parse] makes them.
type Rule struct {
	Entry
	policy *Policy
	kind   kind
	// tool, if set, limits the rule to that tool's calls.
	tool string
	// all says that there is no pattern. Otherwise the kind decides which is set.
	all     bool
	command shellscan.Pattern
	paths   []pathpolicy.Pattern
	// names are globs, of which any may match.
	names []string
}

func (r Rule) String() string { return fmt.Sprintf("%s rule %s", r.Outcome, r.Text) }

// Matches reports whether any part of the effect could fall under the rule, as
// a deny rule is read. For the strict reading see [Policy.Covers].
func (r Rule) Matches(effect Effect) bool {
	_, matches := r.touches(r.policy.split(effect))
	return matches
}

// touches is the loose reading. doubt is set when the rule matches only
// because something could not be read.
func (r Rule) touches(c *call) (doubt string, matches bool) {
	if r.tool != "" {
		if r.tool != c.tool || r.all {
			return "", r.tool == c.tool
		}
	}
	if r.kind == shellKind {
		if c.script == nil || r.all || r.command.MayMatch(c.script) {
			return "", c.script != nil
		}
		return "the command cannot be checked against it: " + c.script.Unreadable, c.script.Unreadable != ""
	}
	// To start in a folder reads it, as cd does.
	if r.kind == readKind && c.dir != "" && r.matchesValue(c.dir) {
		return "", true
	}
	for _, part := range c.parts {
		if part.kind == r.kind || part.kind == deleteKind && r.kind == writeKind {
			if r.matchesPart(part) {
				return "", true
			}
			if part.value == "" {
				doubt = "the file of a redirection is not known until it runs"
			}
		}
		if r.kind == readKind && slices.ContainsFunc(part.reading.Paths, func(name string) bool { return name != "" && r.matchesValue(name) }) {
			return "", true
		}
	}
	return doubt, doubt != ""
}

// covers is the strict reading, for one part of a call.
func (r Rule) covers(c *call, part part) bool {
	switch {
	case r.tool != "" && r.tool != c.tool:
		return false
	case part.protected:
		// Only a rule that spells out a protected path was written with it in mind.
		return r.kind == part.kind && slices.ContainsFunc(r.paths, func(p pathpolicy.Pattern) bool {
			return p.Match(part.value) && r.policy.config.Paths.Protected(p.Start())
		})
	case r.all && (r.tool != "" || r.kind == shellKind && part.ofCommand):
		// A rule for every command covers redirections too: it already covers cp.
		return true
	case r.kind != part.kind:
		return false
	case r.kind == shellKind:
		return part.coveredBy(r.command)
	case r.kind.isPath() && !r.all:
		return part.value != "" && r.matchesValue(part.value) && (!r.paths[0].IsName() || r.policy.inRoots(part.value))
	}
	return r.matchesPart(part)
}

func (r Rule) matchesPart(part part) bool {
	return part.value != "" && r.matchesValue(part.value) || part.alias != "" && r.matchesValue(part.alias)
}

func (r *Rule) matchesValue(value string) bool {
	if r.all {
		return true
	}
	if r.kind.isPath() {
		for i := range r.paths { // a search asks for every file, so nothing is copied
			if r.paths[i].Match(value) {
				return true
			}
		}
		return false
	}
	// A slash is an ordinary character in these names, so * must match it.
	return slices.ContainsFunc(r.names, func(name string) bool {
		matches, _ := path.Match(strings.ReplaceAll(name, "/", "\x00"), strings.ReplaceAll(value, "/", "\x00")) // checked when parsed
		return matches
	})
}
