package permission

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// Config describes a session's permissions.
type Config struct {
	Mode Mode
	// Roots are the workspace and then any further writable folders, with
	// their links resolved.
	Roots []string
	Home  string
	// Temp is the $TMPDIR of commands in the sandbox. It is empty when there is no sandbox.
	Temp string
	// Checks are the commands that verify a turn.
	Checks []string
	// Env is where git is found.
	Env env.List
	// Context, if set, ends the wait for git.
	Context context.Context
	Paths   *pathpolicy.Policy
	// Tools are the names that a rule may use bare. Include tools that exist
	// but are not offered in this session, so that one file serves every run.
	Tools []string
	Rules []Entry
	// OnlyCommands, if any, are shell rules outside which a command is denied.
	OnlyCommands []Entry
	// Allowlists each hold beside those.
	Allowlists []Allowlist
	// Bound, if set, returns the mode that is in force in the place of one that was set.
	Bound func(Mode) Mode
}

// A Policy holds a session's mode and rules. It is safe for concurrent use.
type Policy struct {
	config Config
	// owner and parent are set in a view; see [Policy.Under].
	owner, parent *Policy
	// only are Config.OnlyCommands and Config.Allowlists.
	only    []Allowlist
	started time.Time

	mu   sync.RWMutex
	mode Mode
	// afterPlan is the mode that an approved plan returns to.
	afterPlan Mode
	// rules is replaced, never changed, so a reader needs no lock to range over it.
	rules []Rule
}

// New parses the rules. An error names the source of the one at fault.
func New(config Config) (*Policy, error) {
	if len(config.Roots) == 0 || config.Paths == nil {
		return nil, errors.New("a permission policy needs a workspace and a path policy")
	}
	p := &Policy{config: config, mode: cmp.Or(config.Mode, Default), started: time.Now()}
	if own := config.OnlyCommands; len(own) > 0 {
		if err := p.addAllowlist(Allowlist{Name: "sandbox.commands.allow", Source: own[0].Source, Kind: string(shellKind)}, own); err != nil {
			return nil, err
		}
	}
	for _, list := range config.Allowlists {
		if err := p.addAllowlist(list, nil); err != nil {
			return nil, err
		}
	}
	if err := p.Add(config.Rules...); err != nil {
		return nil, err
	}
	return p, nil
}

// OnlyCommands returns the rules outside which a command is denied, if there are any.
func (p *Policy) OnlyCommands() []Entry { return p.config.OnlyCommands }

// Under returns a sub-agent's view of p: p's rules, whatever is added to either,
// and parent's mode, whenever that changes, unless mode is stricter.
func (p *Policy) Under(parent *Policy, mode Mode) *Policy {
	return &Policy{config: p.config, only: p.only, started: p.started, mode: mode, owner: p, parent: parent}
}

func (p *Policy) state() (Mode, []Rule) {
	if p.owner != nil {
		_, rules := p.owner.state()
		if limit := p.parent.Mode(); p.mode == "" || !p.mode.Within(limit) {
			return limit, rules
		}
		return p.mode, rules
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	if p.config.Bound != nil {
		return p.config.Bound(p.mode), p.rules
	}
	return p.mode, p.rules
}

// Mode returns the mode in force.
func (p *Policy) Mode() Mode {
	mode, _ := p.state()
	return mode
}

// SetMode changes the mode for the calls that follow.
func (p *Policy) SetMode(mode Mode) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mode = mode
}

// Add adds all of the entries' rules, or none of them.
func (p *Policy) Add(entries ...Entry) error { return p.Replace(nil, entries) }

// Replace takes back entries that were added, and adds others, in one step or not at all.
func (p *Policy) Replace(old, entries []Entry) error {
	if p.owner != nil {
		return p.owner.Replace(old, entries)
	}
	added, err := p.parseAll(entries)
	if err != nil {
		return err
	}
	removed, err := p.parseAll(old)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	rules := slices.Clone(p.rules)
	for _, gone := range removed {
		if i := slices.IndexFunc(rules, func(r Rule) bool { return r.Entry == gone.Entry }); i >= 0 {
			rules = slices.Delete(rules, i, i+1)
		}
	}
	p.rules = slices.Concat(rules, added)
	return nil
}

func (p *Policy) parseAll(entries []Entry) (all []Rule, _ error) {
	for _, entry := range entries {
		rules, err := p.Parse(entry)
		if err != nil {
			return nil, err
		}
		all = append(all, rules...)
	}
	return all, nil
}

// Remove drops the rules with this text and source, and reports whether there were any.
func (p *Policy) Remove(text, source string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := len(p.rules)
	p.rules = slices.DeleteFunc(slices.Clone(p.rules), func(r Rule) bool { return r.Text == text && r.Source == source })
	return len(p.rules) < before
}

// Rules lists the rules one by one, in the order that they are read: deny, ask, allow.
func (p *Policy) Rules() []Entry {
	_, rules := p.state()
	entries := make([]Entry, 0, len(rules))
	for _, outcome := range []Outcome{Deny, Ask, Allow} {
		for _, rule := range rules {
			if rule.Outcome == outcome {
				entries = append(entries, rule.Entry)
			}
		}
	}
	return entries
}

// Hidden reports whether a search must skip a path, because a deny or ask rule
// stands in the way of reading it. Blocked paths are the path policy's to tell.
func (p *Policy) Hidden(abs string) bool {
	_, rules := p.state()
	for i := range rules {
		if rules[i].guardsReading() && rules[i].matchesValue(abs) {
			return true
		}
	}
	return false
}

// guardsReading leaves out a rule that only turns a whole tool off.
func (r *Rule) guardsReading() bool {
	return r.kind == readKind && r.Outcome != Allow && (!r.all || r.tool == "" && r.Outcome == Deny)
}

// ReadOnly reports whether the effect changes nothing.
func (p *Policy) ReadOnly(effect Effect) bool { return p.split(effect).readOnly() }

// Covers reports whether the rules between them cover every part of the
// effect, as allow rules must. It is how a list of rules narrows a turn.
func (p *Policy) Covers(rules []Rule, effect Effect) bool {
	c := p.split(effect)
	if len(c.parts) == 0 {
		return slices.ContainsFunc(rules, func(r Rule) bool { return r.all && r.tool == c.tool })
	}
	return !c.unreadable() && !slices.ContainsFunc(c.parts, func(part part) bool {
		part.protected = false // narrowing grants nothing: the call is still decided
		return !slices.ContainsFunc(rules, func(r Rule) bool { return r.covers(c, part) })
	})
}
