package terms

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/answer"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// The sources of the rules that an unfinished turn brings with it.
const (
	Source      = "the unfinished turn"
	toolsSource = "the unfinished turn's list of tools"
)

// MissingBlockedPaths returns what an unfinished turn had closed, and a workspace
// has not. A sandbox cannot change those later, so they hold for the whole run.
func MissingBlockedPaths(w *workspace.Workspace, last transcript.Turn) []string {
	if last.Status == streamio.Success {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(last.Terms.BlockedPaths), func(path string) bool {
		return slices.Contains(w.Options.BlockedPaths, path) || last.Terms.Imported && mayHidePolicy(w, path)
	})
}

// mayHidePolicy reports whether to block a pattern could keep a guardrail or a
// rule from being read, and so loosen the run.
func mayHidePolicy(w *workspace.Workspace, pattern string) bool {
	if !filepath.IsAbs(pattern) || strings.ContainsAny(pattern, "*?[{") {
		return true
	}
	path := pathpolicy.Resolve(pattern)
	return w.Paths.Protected(path) && filepath.Base(filepath.Dir(path)) != ".git"
}

// Kept are an unfinished turn's terms, while it goes on.
type Kept struct {
	stored transcript.Terms
	schema *schema.Schema
	// Release takes its rules and its mode out of force.
	Release func()
}

// Keep puts the terms of an unfinished turn in force, on top of the run's own. If
// one cannot apply, none does, and the turn must not run.
func Keep(ctx context.Context, w *workspace.Workspace, features *ext.Set, own Terms, turn transcript.Turn) (*Kept, error) {
	k := &Kept{stored: notReplaced(turn, w.Options, own)}
	if err := checkKept(k.stored); err != nil {
		return nil, streamio.AsUsageError(err)
	}
	for _, path := range k.stored.BlockedPaths {
		if !slices.Contains(w.Options.BlockedPaths, path) && !slices.Contains(w.Settings.Sandbox.BlockedPaths, path) {
			return nil, streamio.Fail(streamio.UsageError, "the unfinished turn had %.200q blocked, which is not taken from an imported session; add it to sandbox.blocked_paths", path)
		}
	}
	if _, err := features.Profile(k.stored.Agent); err != nil && k.stored.Agent != "" {
		return nil, streamio.Fail(streamio.UsageError, "the unfinished turn ran as the agent %s: %w; restore its file, or give --agent", k.stored.Agent, err)
	}
	if text := k.stored.Schema; text != "" {
		const source = "the unfinished turn's schema cannot be used as it is stored, so give --json-schema again"
		var err error
		k.schema, err = answer.Compile(ctx, source, func() (*schema.Schema, error) { return schema.Compile([]byte(text)) })
		if err != nil {
			return nil, err
		}
	}
	if err := k.keepPolicy(w.Policy); err != nil {
		return nil, streamio.AsUsageError(err)
	}
	return k, nil
}

// Agent names the profile that the turn ran as, or is "".
func (k *Kept) Agent() string { return k.stored.Agent }

// Over returns the run's own terms with these added. Its Limits are these alone.
func (k *Kept) Over(own Terms) Terms {
	const longest = 100 * 365 * 24 * time.Hour
	seconds := min(max(k.stored.TimeoutSeconds, 0), longest.Seconds())
	return Terms{
		Terms: ext.Terms{
			Setup:        slices.Concat(own.Setup, k.stored.Setup),
			ConfineSetup: own.ConfineSetup || k.stored.ConfineSetup,
			Verify:       slices.Concat(own.Verify, k.stored.Verify),
			Protect:      slices.Concat(own.Protect, k.stored.Protect),
			EscalateTo:   slices.Concat(own.EscalateTo, k.stored.EscalateTo),
		},
		Schema:      cmp.Or(k.schema, own.Schema),
		Agent:       cmp.Or(own.Agent, k.stored.Agent),
		HiddenTools: slices.Concat(own.HiddenTools, k.stored.HiddenTools),
		Limits:      streamio.Limits{MaxTurns: max(k.stored.MaxTurns, 0), Timeout: streamio.Duration(seconds * float64(time.Second))},
		Cost:        k.stored.Cost,
	}
}

// notReplaced leaves out the stored terms for which the run has a flag.
func notReplaced(turn transcript.Turn, run workspace.Options, own Terms) transcript.Terms {
	terms := turn.Terms
	if len(own.Setup) > 0 {
		terms.Setup = nil
		terms.ConfineSetup = false
	}
	if len(own.Verify) > 0 {
		terms.Verify = nil
	}
	if len(own.Protect) > 0 {
		terms.Protect = nil
	}
	// A file from elsewhere must not choose who gets the conversation.
	if len(own.EscalateTo) > 0 || terms.Imported {
		terms.EscalateTo = nil
	}
	if own.Schema != nil {
		terms.Schema = ""
	}
	if run.PermissionMode != "" {
		terms.Mode = ""
	}
	if own.Agent != "" {
		terms.Agent = ""
	}
	if own.Limits.MaxCostUSD > 0 {
		terms.Cost = nil
	}
	// To go on with a turn that used up its steps is to ask for more of them.
	if own.Limits.MaxTurns > 0 || turn.Status == streamio.MaxTurns {
		terms.MaxTurns = 0
	}
	if own.Limits.Timeout > 0 {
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
		return allowed(name) || slices.Contains(own.HiddenTools, name)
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

// keepPolicy adds the kept rules and tightens the mode. It sets the stored mode to
// the one that it puts in force, or to "" if the run's own is as tight.
func (k *Kept) keepPolicy(policy *permission.Policy) error {
	own := policy.Mode()
	mode := own
	if k.stored.Mode != "" {
		stored, err := permission.ParseMode(k.stored.Mode)
		if err != nil {
			return fmt.Errorf("%s: %w; give --permission-mode", Source, err)
		}
		mode = tighterMode(own, stored)
	}
	rules := slices.Concat(
		permission.Entries(permission.Deny, Source, k.stored.Deny...),
		permission.Entries(permission.Ask, Source, k.stored.Ask...),
		permission.Entries(permission.Deny, toolsSource, k.stored.HiddenTools...),
	)
	for i := range rules {
		rules[i].Foreign = true // A rule may name a tool that only the earlier run had.
	}
	if err := policy.Add(rules...); err != nil {
		return err
	}
	k.stored.Mode = ""
	restoreMode := func() {}
	if mode != own {
		k.stored.Mode = string(mode)
		restoreMode = policy.Switch(mode)
	}
	k.Release = func() {
		for _, rule := range policy.Rules() {
			if rule.Source == Source || rule.Source == toolsSource {
				policy.Remove(rule.Text, rule.Source)
			}
		}
		restoreMode()
	}
	return nil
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

// Describe tells the user of the terms that no flag of this run shows, or is "".
func (k *Kept) Describe(spend transcript.Spend) string {
	var terms []string
	add := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				terms = append(terms, fmt.Sprintf("%s %.200q", name, value))
			}
		}
	}
	add("--setup", k.stored.Setup...)
	add("--verify", k.stored.Verify...)
	add("--protect", k.stored.Protect...)
	add("--escalate-to", k.stored.EscalateTo...)
	add("--permission-mode", k.stored.Mode)
	add("--agent", k.stored.Agent)
	add("--deny", k.stored.Deny...)
	add("the ask rule", k.stored.Ask...)
	add("no use of", strings.Join(k.stored.HiddenTools, ", "))
	if k.stored.Schema != "" {
		terms = append(terms, "--json-schema")
	}
	if cost := k.stored.Cost; cost != nil {
		terms = append(terms, fmt.Sprintf("--max-cost-usd %v, of which %v is left", limits.USD(cost.MaxUSD), limits.USD(cost.LeftUSD(spend))))
	}
	own := k.Over(Terms{}).Limits
	if own.MaxTurns > 0 {
		terms = append(terms, fmt.Sprint("--max-turns ", own.MaxTurns))
	}
	if own.Timeout > 0 {
		terms = append(terms, fmt.Sprint("--timeout ", time.Duration(own.Timeout)))
	}
	if len(terms) == 0 {
		return ""
	}
	return "the unfinished turn keeps its terms: " + strings.Join(terms, "; ")
}
