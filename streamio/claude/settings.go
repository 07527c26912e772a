package claude

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// An Origin says whose settings a [Layer] holds, and so how much they may do.
type Origin int

const (
	// User and Client settings may do anything.
	User Origin = iota
	Client
	// Managed ones may only restrict, and add hooks.
	Managed
	// An UntrustedProject may only restrict.
	UntrustedProject
	// A TrustedProject may also allow calls, choose the model and set variables for commands.
	TrustedProject
	// The Machine's are its administrator's. They may do anything, and are read last.
	Machine
)

// A Layer is one file or flag of Claude Code's settings. Name is for messages.
type Layer struct {
	Name   string
	Text   []byte
	Origin Origin
}

func (l Layer) ofProject() bool { return l.Origin == UntrustedProject || l.Origin == TrustedProject }

// Settings are what the layers ask for together. The flags win over them.
type Settings struct {
	Model, FallbackModel, Effort, Mode, Agent, Language string
	// ClientModel is Model if the client's own settings chose it.
	ClientModel string
	// ClientAllows are the allow rules of those settings.
	ClientAllows []string

	Rules []Rule
	// AddDirs and Unreadable are paths as they were written.
	AddDirs, Unreadable []string
	// Env is for the whole run, and CommandEnv for commands alone. Both hold NAME=value.
	Env, CommandEnv []string
	// Plugins says of each NAME@MARKETPLACE whether it is on. ManagedPlugins has
	// the choices of managed settings, which no flag overrides.
	Plugins, ManagedPlugins map[string]bool
	// Hooks holds the "hooks" of each layer that is not a project's.
	Hooks []Layer

	// AllServers and Servers approve the servers of the project's .mcp.json.
	AllServers               bool
	Servers, DisabledServers []string

	ClosedModes                    []string
	NeedsSandbox, NoHooks, NoNotes bool
}

// A Rule is a list of permission rules, as it was written. Outcome is allow, ask or deny.
type Rule struct{ Outcome, Text, Source string }

// written is a layer's JSON, as far as it is honoured.
type written struct {
	Model, EffortLevel, Agent, Language string
	FallbackModel                       streamio.Strings
	Env                                 fields
	Hooks                               json.RawMessage
	DisableAllHooks, AutoMemoryEnabled  *bool
	DisableAutoMode                     string
	EnabledPlugins                      fields

	EnableAllProjectMCPServers                    *bool
	EnabledMCPJSONServers, DisabledMCPJSONServers []string

	Permissions struct {
		Allow, Ask, Deny, AdditionalDirectories       []string
		DefaultMode                                   string
		DisableBypassPermissionsMode, DisableAutoMode string
		DenyInsteadOfPrompting                        bool
	}
	Sandbox struct {
		Enabled    bool
		Filesystem struct{ DenyRead []string }
	}
}

// ReadSettings lays a layer over those that were read before it.
func (l *Launch) ReadSettings(layer Layer) error {
	if strings.TrimSpace(string(layer.Text)) == "" {
		return nil
	}
	var w written
	var top fields
	if err := decodeBoth(layer.Text, &w, &top); err != nil {
		return unreadable(layer, err)
	}
	w.Permissions.DefaultMode = usualMode(w.Permissions.DefaultMode)
	if err := l.checkSettings(layer.Name+": ", top); err != nil {
		return err
	}
	l.restrict(layer, &w)
	if len(w.Hooks) > 0 && !layer.ofProject() {
		l.Settings.Hooks = append(l.Settings.Hooks, Layer{Name: layer.Name, Text: w.Hooks, Origin: layer.Origin})
	}
	switch layer.Origin {
	case User, Client, Machine:
		l.Settings.widen(layer, &w)
		l.Settings.takeOwn(layer, &w)
	case TrustedProject:
		l.Settings.widen(layer, &w)
		l.takeProjects(layer, &w)
	case Managed:
		l.leaveOut(layer, w.widening(layer.Origin), "managed settings only restrict")
	case UntrustedProject:
		l.leaveOut(layer, w.widening(layer.Origin), "the project is not trusted; pass --trust-project")
	}
	return nil
}

func unreadable(layer Layer, err error) error {
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	if !isSyntax || json.Valid(layer.Text) {
		return usage("%s is not a JSON object of settings: %w", layer.Name, err)
	}
	before := layer.Text[:min(max(int(syntax.Offset), 0), len(layer.Text))]
	line := 1 + bytes.Count(before, []byte("\n"))
	return usage("%s is not a JSON object of settings: line %d: %w; JSON has no comments, and no comma after a last item", layer.Name, line, err)
}

// restrict takes what any layer may ask for.
func (l *Launch) restrict(layer Layer, w *written) {
	s := &l.Settings
	s.addRules("deny", layer.Name, w.Permissions.Deny)
	s.addRules("ask", layer.Name, w.Permissions.Ask)
	s.Unreadable = append(s.Unreadable, w.Sandbox.Filesystem.DenyRead...)
	s.DisabledServers = append(s.DisabledServers, w.DisabledMCPJSONServers...)
	s.NeedsSandbox = s.NeedsSandbox || w.Sandbox.Enabled
	s.Language = cmp.Or(w.Language, s.Language)
	if w.AutoMemoryEnabled != nil && !*w.AutoMemoryEnabled {
		s.NoNotes = true
	}
	if w.Permissions.DefaultMode == "plan" {
		s.Mode = "plan"
	}
	if w.Permissions.DisableBypassPermissionsMode != "" {
		s.ClosedModes = append(s.ClosedModes, "bypass")
	}
	if w.DisableAutoMode != "" || w.Permissions.DisableAutoMode != "" {
		s.ClosedModes = append(s.ClosedModes, "auto")
	}
	if w.Permissions.DenyInsteadOfPrompting {
		l.Asks = false
	}
	// A checkout must not turn off the user's guards. Its own are off where they are read.
	if w.DisableAllHooks != nil && !layer.ofProject() {
		s.NoHooks = *w.DisableAllHooks
	}
	for id, value := range w.EnabledPlugins {
		// A plugin may hold guards too, so a project needs trust to turn one off.
		on := isOn(value)
		if layer.Origin == UntrustedProject || layer.Origin == Managed && on {
			continue
		}
		if s.Plugins == nil {
			s.Plugins = map[string]bool{}
			s.ManagedPlugins = map[string]bool{}
		}
		s.Plugins[id] = on
		if layer.Origin == Managed || layer.Origin == Machine {
			s.ManagedPlugins[id] = on
		}
	}
}

// widen takes what needs the user's word.
func (s *Settings) widen(layer Layer, w *written) {
	s.addRules("allow", layer.Name, w.Permissions.Allow)
	s.Effort = cmp.Or(w.EffortLevel, s.Effort)
	s.Agent = cmp.Or(w.Agent, s.Agent)
	s.AddDirs = append(s.AddDirs, w.Permissions.AdditionalDirectories...)
}

func (s *Settings) takeOwn(layer Layer, w *written) {
	if layer.Origin == Client {
		s.ClientModel = w.Model
		s.ClientAllows = w.Permissions.Allow
	}
	s.Model = cmp.Or(w.Model, s.Model)
	s.FallbackModel = cmp.Or(strings.Join(w.FallbackModel, ","), s.FallbackModel)
	s.Mode = cmp.Or(ownMode(w.Permissions.DefaultMode), s.Mode)
	s.Servers = append(s.Servers, w.EnabledMCPJSONServers...)
	if w.EnableAllProjectMCPServers != nil {
		s.AllServers = *w.EnableAllProjectMCPServers
	}
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		s.Env = append(s.Env, name+"="+textOf(w.Env[name]))
		s.CommandEnv = slices.DeleteFunc(s.CommandEnv, func(lower string) bool { return strings.HasPrefix(lower, name+"=") })
	}
}

// takeProjects keeps to what Blitz's own settings let a trusted project choose: no
// provider or script, no mode without rules, and nothing of Blitz's own environment.
func (l *Launch) takeProjects(layer Layer, w *written) {
	s := &l.Settings
	var left []string
	if model := cmp.Or(textOf(w.Env["ANTHROPIC_MODEL"]), w.Model); strings.ContainsAny(model, `/\`) {
		left = append(left, "model")
	} else {
		s.Model = cmp.Or(model, s.Model)
	}
	if len(w.FallbackModel) > 0 {
		left = append(left, "fallbackModel")
	}
	switch mode := ownMode(w.Permissions.DefaultMode); mode {
	case "", "plan", "dontAsk", "default", "acceptEdits":
		s.Mode = cmp.Or(mode, s.Mode)
	default:
		left = append(left, "permissions.defaultMode")
	}
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		switch {
		case name == "ANTHROPIC_MODEL":
		case hasPrefix(name, "ANTHROPIC_ CLAUDE_CODE_USE_ BLITZ_"):
			left = append(left, "env."+name)
		default:
			s.CommandEnv = append(s.CommandEnv, name+"="+textOf(w.Env[name]))
		}
	}
	l.leaveOut(layer, left, "a project cannot choose that; set it in ~/.claude/settings.json")
}

// choosesPlugins is false of managed settings that only turn plugins off, which they may.
func (w *written) choosesPlugins(origin Origin) bool {
	for _, value := range w.EnabledPlugins {
		if origin != Managed || isOn(value) {
			return true
		}
	}
	return false
}

// widening names the keys that do more than restrict.
func (w *written) widening(origin Origin) (keys []string) {
	for key, given := range map[string]bool{
		"model":                             w.Model != "",
		"fallbackModel":                     len(w.FallbackModel) > 0,
		"effortLevel":                       w.EffortLevel != "",
		"agent":                             w.Agent != "",
		"enabledPlugins":                    w.choosesPlugins(origin),
		"env":                               len(w.Env) > 0,
		"permissions.allow":                 len(w.Permissions.Allow) > 0,
		"permissions.additionalDirectories": len(w.Permissions.AdditionalDirectories) > 0,
		"permissions.defaultMode":           w.Permissions.DefaultMode != "" && w.Permissions.DefaultMode != "plan",
	} {
		if given {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (l *Launch) leaveOut(layer Layer, keys []string, reason string) {
	if len(keys) > 0 {
		l.Warn("%s: Blitz ignores %.500s, since %s", layer.Name, strings.Join(keys, ", "), reason)
	}
}

func (s *Settings) addRules(outcome, source string, texts []string) {
	for _, text := range texts {
		s.Rules = append(s.Rules, Rule{Outcome: outcome, Text: text, Source: source})
	}
}

// CheckMode refuses a permission mode that the settings have closed.
func (s *Settings) CheckMode(mode string) error {
	for _, closed := range s.ClosedModes {
		if strings.HasPrefix(modeLetters(mode), closed) {
			return usage("the settings disable the %s mode; choose another", closed)
		}
	}
	return nil
}

func modeLetters(mode string) string {
	return strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(mode))
}

// usualMode respells the modes that a project may choose, so that "Plan" is not taken for one that it may not.
func usualMode(written string) string {
	for _, mode := range []string{"plan", "dontAsk", "default", "acceptEdits"} {
		if modeLetters(written) == modeLetters(mode) {
			return mode
		}
	}
	return written
}

// textOf reads a variable's value, for which people also write a bare number or boolean.
func textOf(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// isOn reads a value of enabledPlugins, which may also be a list of versions.
func isOn(value json.RawMessage) bool { return string(value) != "false" && !isEmpty(value) }
