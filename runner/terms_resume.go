package runner

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// The sources of the rules that an unfinished turn brings with it.
const (
	keptSource      = "the unfinished turn"
	keptToolsSource = "the unfinished turn's list of tools"
)

// keepBlockedPaths closes what the session's unfinished turn had closed. A
// sandbox cannot change them later, so they hold for the whole run.
func keepBlockedPaths(s *Session) error {
	last := s.log.State().LastTurn()
	if last.Status == streamio.Success {
		return nil
	}
	missing := slices.DeleteFunc(slices.Clone(last.Terms.BlockedPaths), func(path string) bool {
		return slices.Contains(s.config.BlockedPaths, path) || last.Terms.Imported && mayHidePolicy(s, path)
	})
	if len(missing) == 0 {
		return nil
	}
	s.config.BlockedPaths = slices.Concat(s.config.BlockedPaths, missing)
	reopened, err := s.openPlace(s.config.Dir)
	if err != nil {
		return fmt.Errorf("the blocked paths of the unfinished turn: %w", err)
	}
	s.place.close()
	s.place = reopened
	return nil
}

// mayHidePolicy reports whether to block a pattern could keep a guardrail or a
// rule from being read, and so loosen the run.
func mayHidePolicy(s *Session, pattern string) bool {
	if !filepath.IsAbs(pattern) || strings.ContainsAny(pattern, "*?[{") {
		return true
	}
	path := pathpolicy.Resolve(pattern)
	return s.place.paths.Protected(path) && filepath.Base(filepath.Dir(path)) != ".git"
}

// keepTerms puts the terms of the session's unfinished turn in force, on top of
// the run's own, until release is called. If one cannot apply, none does, and
// the turn must not run.
func keepTerms(s *Session) (release func(), err error) {
	kept := notReplaced(s.log.State().LastTurn().Terms, s)
	if err := checkKept(kept); err != nil {
		return nil, asUsageError(err)
	}
	for _, path := range kept.BlockedPaths {
		if !slices.Contains(s.config.BlockedPaths, path) && !slices.Contains(s.place.settings.Sandbox.BlockedPaths, path) {
			return nil, streamio.Fail(streamio.UsageError, "the unfinished turn had %.200q blocked, which is not taken from an imported session; add it to sandbox.blocked_paths", path)
		}
	}
	if _, err := s.findAgent(kept.Agent); err != nil && kept.Agent != "" {
		return nil, streamio.Fail(streamio.UsageError, "the unfinished turn ran as the agent %s: %w; restore its file, or give --agent", kept.Agent, err)
	}
	keptSchema := s.schema
	if kept.Schema != "" {
		keptSchema, err = compileWithin(s.ctx, "the unfinished turn's schema cannot be used as it is stored, so give --json-schema again",
			func() (*schema.Schema, error) { return schema.Compile([]byte(kept.Schema)) })
		if err != nil {
			return nil, err
		}
	}
	releasePolicy, err := keepPolicy(s, &kept)
	if err != nil {
		return nil, asUsageError(err)
	}

	own, ownSchema := s.config, s.schema
	s.kept = kept
	s.schema = keptSchema
	s.config.Setup = slices.Concat(own.Setup, kept.Setup)
	s.config.ConfineSetup = own.ConfineSetup || kept.ConfineSetup
	s.config.Verify = slices.Concat(own.Verify, kept.Verify)
	s.config.Protect = slices.Concat(own.Protect, kept.Protect)
	return func() {
		releasePolicy()
		s.kept = transcript.Terms{}
		s.schema = ownSchema
		s.config.Setup = own.Setup
		s.config.ConfineSetup = own.ConfineSetup
		s.config.Verify = own.Verify
		s.config.Protect = own.Protect
	}, nil
}

// notReplaced leaves out the stored terms for which the run has a flag.
func notReplaced(terms transcript.Terms, s *Session) transcript.Terms {
	run := s.config
	if len(run.Setup) > 0 {
		terms.Setup = nil
		terms.ConfineSetup = false
	}
	if len(run.Verify) > 0 {
		terms.Verify = nil
	}
	if len(run.Protect) > 0 {
		terms.Protect = nil
	}
	if run.JSONSchema != "" {
		terms.Schema = ""
	}
	if run.PermissionMode != "" {
		terms.Mode = ""
	}
	if run.Agent != "" {
		terms.Agent = ""
	}
	if s.givenLimits.MaxCostUSD > 0 {
		terms.Cost = nil
	}
	if s.givenLimits.MaxTurns > 0 {
		terms.MaxTurns = 0
	}
	if s.givenLimits.Timeout > 0 {
		terms.TimeoutSeconds = 0
	}

	given := map[permission.Outcome][]string{
		permission.Allow: permission.Split(strings.Join(run.Allow, ",")),
		permission.Deny:  slices.Clone(run.Deny),
	}
	for _, rule := range run.Rules {
		given[rule.Outcome] = append(given[rule.Outcome], rule.Text)
	}
	if len(given[permission.Deny]) > 0 {
		terms.Deny = nil
	}
	if len(given[permission.Ask]) > 0 {
		terms.Ask = nil
	}
	// To allow the very same rule is how a flag takes one away.
	allowed := func(rule string) bool { return slices.Contains(given[permission.Allow], rule) }
	terms.Deny = slices.DeleteFunc(slices.Clone(terms.Deny), allowed)
	terms.Ask = slices.DeleteFunc(slices.Clone(terms.Ask), allowed)
	terms.HiddenTools = slices.DeleteFunc(slices.Clone(terms.HiddenTools), func(name string) bool {
		return allowed(name) || !isOffered(run, name)
	})
	return terms
}

// checkKept refuses the terms that must come from the user again: those that were
// stored with a secret masked, and an imported session's, which would let a file
// run commands without approval or choose what the checks see.
func checkKept(kept transcript.Terms) error {
	for _, term := range []struct {
		flag    string
		values  []string
		trusted bool
	}{
		{"--setup", kept.Setup, !kept.Imported},
		{"--verify", kept.Verify, !kept.Imported},
		{"--protect", kept.Protect, !kept.Imported},
		{"--json-schema", []string{kept.Schema}, true},
		{"--deny", kept.Deny, true},
	} {
		for _, value := range term.values {
			if !term.trusted {
				return fmt.Errorf("the unfinished turn had %s %.200q, which is not taken from an imported session; give %[1]s again", term.flag, value)
			}
			if strings.Contains(value, "[masked:") {
				return fmt.Errorf("the unfinished turn had %s %.200q, which was stored without its secret; give %[1]s again", term.flag, value)
			}
		}
	}
	return nil
}

// keepPolicy adds the kept rules and tightens the mode. It sets kept.Mode to the
// mode that it puts in force, or to "" if the run's own is as tight.
func keepPolicy(s *Session, kept *transcript.Terms) (release func(), err error) {
	policy := s.place.policy
	own := policy.Mode()
	mode := own
	if kept.Mode != "" {
		stored, err := permission.ParseMode(kept.Mode)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; give --permission-mode", keptSource, err)
		}
		mode = tighterMode(own, stored)
	}
	rules := slices.Concat(
		permission.Entries(permission.Deny, keptSource, kept.Deny...),
		permission.Entries(permission.Ask, keptSource, kept.Ask...),
		permission.Entries(permission.Deny, keptToolsSource, kept.HiddenTools...),
	)
	for i := range rules {
		rules[i].Foreign = true // A rule may name a tool that only the earlier run had.
	}
	if err := policy.Add(rules...); err != nil {
		return nil, err
	}
	kept.Mode = ""
	if mode != own {
		kept.Mode = string(mode)
		s.afterPlan = own
		policy.SetMode(mode)
	}
	return func() {
		for _, rule := range policy.Rules() {
			if rule.Source == keptSource || rule.Source == keptToolsSource {
				policy.Remove(rule.Text, rule.Source)
			}
		}
		if policy.Mode() == mode { // A mode that the user chose meanwhile stays.
			policy.SetMode(own)
		}
	}, nil
}

// tighterMode returns a mode that allows nothing which either of two would not.
func tighterMode(a, b permission.Mode) permission.Mode {
	switch {
	case a.Within(b):
		return a
	case b.Within(a):
		return b
	}
	return permission.Default
}

// announceKept tells the user of the terms that no flag of this run shows.
func announceKept(s *Session) {
	kept := s.kept
	var terms []string
	add := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				terms = append(terms, fmt.Sprintf("%s %.200q", name, value))
			}
		}
	}
	add("--setup", kept.Setup...)
	add("--verify", kept.Verify...)
	add("--protect", kept.Protect...)
	add("--permission-mode", kept.Mode)
	add("--agent", kept.Agent)
	add("--deny", kept.Deny...)
	add("the ask rule", kept.Ask...)
	add("no use of", strings.Join(kept.HiddenTools, ", "))
	if kept.Schema != "" {
		terms = append(terms, "--json-schema")
	}
	if kept.Cost != nil {
		left := kept.Cost.LeftUSD(s.log.State().Spend)
		terms = append(terms, fmt.Sprintf("--max-cost-usd %v, of which %v is left", limits.USD(kept.Cost.MaxUSD), limits.USD(left)))
	}
	own := ownLimits(nil, kept)
	if own.MaxTurns > 0 {
		terms = append(terms, fmt.Sprint("--max-turns ", own.MaxTurns))
	}
	if own.Timeout > 0 {
		terms = append(terms, fmt.Sprint("--timeout ", time.Duration(own.Timeout)))
	}
	if len(terms) > 0 {
		s.notice("terms", "the unfinished turn keeps its terms: "+strings.Join(terms, "; "))
	}
}
