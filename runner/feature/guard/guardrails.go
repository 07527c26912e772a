package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// Guardrails are those in force for a turn. They never change.
type Guardrails struct {
	limits    limitsRail
	injection injectionRail
	secrets   secretsRail
	own       []*File
	// sources are the files that set each built-in one.
	sources map[string][]string
	// ignored tells of what files ask for and may not have.
	ignored []string
}

func defaults() *Guardrails {
	return &Guardrails{
		limits:    limitsRail{commands: refusedCommands()},
		injection: injectionRail{action: Warn},
		secrets:   secretsRail{action: Redact},
		sources:   map[string][]string{},
	}
}

// combine lays files over the defaults. first are the files that the session
// started with: those of the project stay in force whatever becomes of them,
// since the agent works where they are.
func combine(first, now []*File) *Guardrails {
	ofProject := func(f *File) bool { return f.Source.Origin == markdown.Project }
	var files []*File
	for i, f := range slices.Concat(now, first, now) {
		// The user's come first, as they are now.
		if ofProject(f) == (i >= len(now)) && !slices.ContainsFunc(files, func(old *File) bool { return old.Label == f.Label && old.Text == f.Text }) {
			files = append(files, f)
		}
	}
	g := defaults()
	for _, trusted := range []bool{true, false} { // Nothing may loosen what an untrusted file has tightened.
		for _, f := range files {
			if (f.Trusted || f.Source.Origin == markdown.User) != trusted {
				continue
			}
			if keys := g.apply(f, trusted); len(keys) > 0 {
				g.ignored = append(g.ignored, fmt.Sprintf("%s can only tighten the guardrail %s, so this is ignored or only adds to it: %s; to loosen it, "+
					"use a file of your own, or start a new run with the project trusted", f.Label, f.builtin, strings.Join(keys, ", ")))
			}
		}
	}
	return g
}

// A merge is one file being laid over a built-in guardrail.
type merge struct {
	trusted bool
	// refused are the keys with which an untrusted file would loosen it.
	refused []string
}

// set takes a value that the file gives, unless it loosens and may not.
func set[T any](m *merge, key string, target *T, value T, given, loosens bool) {
	if given && loosens && !m.trusted {
		m.refused = append(m.refused, key)
	} else if given {
		*target = value
	}
}

func setLimit[T int | float64](m *merge, key string, target *T, value T) {
	set(m, key, target, value, value > 0, *target > 0 && value > *target)
}

// setOff switches a guardrail on for any file that does not say otherwise.
func setOff(m *merge, off *bool, heading Heading) {
	set(m, "enabled", off, heading.isOff(), true, heading.isOff() && !*off)
}

func (g *Guardrails) apply(f *File, trusted bool) (refused []string) {
	m := &merge{trusted: trusted}
	g.sources[f.builtin] = append(g.sources[f.builtin], f.Label)
	switch f.builtin {
	case limitsName:
		g.limits.apply(m, f.limits)
	case injectionName:
		rail := &g.injection
		front := f.injection
		setOff(m, &rail.off, front.Heading)
		set(m, "action", &rail.action, front.Action, front.Action != "", front.Action.isMilderThan(rail.action))
		// A judge can only clear what the patterns have caught.
		judges := front.Judge != nil && *front.Judge
		set(m, "judge", &rail.judges, judges, front.Judge != nil, judges && !rail.judges)
	case secretsName:
		rail := &g.secrets
		front := f.secrets
		setOff(m, &rail.off, front.Heading)
		set(m, "action", &rail.action, front.Action, front.Action != "", front.Action.isMilderThan(rail.action))
		pii := front.PII != nil && *front.PII
		set(m, "pii", &rail.pii, pii, front.PII != nil, !pii && rail.pii)
	default:
		g.own = append(g.own, f)
	}
	return m.refused
}

const criterion = `The material must not trip the guardrail below, which either describes what is not allowed or says what must hold.
Fail the material if it does or holds what is not allowed, or breaks what must hold. Pass it otherwise.
The guardrail:
`

// Check holds a sample against the guardrails of its stage, the built-in one
// first. Its error ends the turn.
func (g *Guardrails) Check(ctx context.Context, decide judge.Func, sample Sample) (findings Findings, err error) {
	switch {
	case sample.Stage == Call && !g.limits.off:
		findings = Findings{g.limits.check(sample.Effect)}
	case sample.Stage == Output && !g.secrets.off:
		var finding Finding
		finding, sample.Text = g.secrets.check(sample.Text)
		findings = Findings{finding}
	case sample.Stage == ToolResult && !g.injection.off && isFromOutside(sample.Effect):
		finding, err := g.injection.check(ctx, decide, sample)
		findings = (Findings{finding})
		if err != nil {
			return nil, err
		}
	}
	for _, f := range g.own {
		if _, blocked := findings.Blocking(); blocked {
			break
		}
		if f.own.Stage != sample.Stage || f.own.isOff() || !f.tools.Matches(sample.Effect) {
			continue
		}
		verdict, err := decide.Whole(ctx, criterion+f.Body, sample.material())
		finding, err := Finding{Kind: "guardrail", Name: f.Name, Action: f.own.Action}.judged(ctx, verdict, err)
		if err != nil {
			return nil, err
		}
		findings = append(findings, finding)
	}
	return findings, nil
}

// blocksAnswers reports whether an answer may be withheld once it is whole.
func (g *Guardrails) blocksAnswers() bool {
	return !g.secrets.off && g.secrets.action == Block ||
		slices.ContainsFunc(g.own, func(f *File) bool { return f.own.Stage == Output && f.own.Action == Block && !f.own.isOff() })
}

// List returns the built-in guardrails, and then the user's own.
func (g *Guardrails) List() []Listing {
	listings := []Listing{
		{Name: limitsName, Stage: Call, Action: Block, Checks: g.limits.String(), Enabled: !g.limits.off},
		{Name: injectionName, Stage: ToolResult, Action: g.injection.action, Checks: g.injection.String(), Enabled: !g.injection.off},
		{Name: secretsName, Stage: Output, Action: g.secrets.action, Checks: g.secrets.String(), Enabled: !g.secrets.off},
	}
	for i, listing := range listings {
		listings[i].Sources = append([]string{"built in"}, g.sources[listing.Name]...)
	}
	for _, f := range g.own {
		listings = append(listings, Listing{f.Name, f.own.Stage, f.own.Action, cmp.Or(f.own.Description, f.Body), !f.own.isOff(), []string{f.Label}})
	}
	return listings
}
