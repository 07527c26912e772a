// Package subagent describes the agents that work can be handed to, and keeps
// the tasks that an agent has handed out.
//
// A task belongs to the turn that started it. That turn waits for it or stops
// it, so its result covers the task's cost and changes.
package subagent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/feature/filehook"
	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// A Definition is an agent: instructions, and bounds within its parent's.
type Definition struct {
	Name        string `yaml:"name" json:"name"`
	Description string `yaml:"description" json:"description"`
	// Prompt is added to Blitz's own instructions.
	Prompt string `yaml:"-" json:"-"`
	Model  string `yaml:"model" json:"model,omitempty"`
	// Tools are rules that each call must fall under; nil is any call.
	Tools           []string `yaml:"tools" also:"allowed_tools" json:"tools,omitempty"`
	DisallowedTools []string `yaml:"disallowed_tools" json:"disallowed_tools,omitempty"`
	Mode            string   `yaml:"permission_mode" also:"mode" json:"permission_mode,omitempty"`
	MaxTurns        int      `yaml:"max_turns" json:"max_turns,omitempty"`
	Background      bool     `yaml:"background" json:"background,omitempty"`
	Isolation       string   `yaml:"isolation" json:"isolation,omitempty" oneof:"worktree none"`
	// Source names its file, and Trusted says that the user has vouched for it.
	Source  string `yaml:"-" json:"source"`
	Trusted bool   `yaml:"-" json:"-"`
	// File is nil for an agent that has none.
	File *markdown.File `yaml:"-" json:"-"`
	// Loop, if set, runs it in place of Blitz's own loop. adk.SubAgent sets it.
	Loop ext.Loop `yaml:"-" json:"-"`

	ofProject bool
}

func builtIn() []*Definition {
	readOnly := func(name, description, prompt string) *Definition {
		return &Definition{Name: name, Description: description, Prompt: prompt, Mode: string(permission.Plan), Source: ext.BuiltIn}
	}
	return []*Definition{
		{Name: ext.DefaultAgent, Description: "any task", Source: ext.BuiltIn},
		readOnly("explorer", "finds things in the code, read-only",
			"Search widely and read only what you need. Report the answer with its paths and line numbers, not the files' content."),
		readOnly("planner", "plans a change, read-only",
			"Study the code, then give a plan: the files to change and how, in order, the risks, and how to check the result."),
		readOnly("reviewer", "looks for bugs, read-only",
			"Look for faults that would matter: wrong results, lost data, leaks, races. Confirm each in the code, and report its place and how it fails. Skip matters of taste."),
	}
}

// A Library holds the agents of a workspace.
type Library struct {
	*markdown.Collection[*Definition]
	given []Definition
}

// NewLibrary reads nothing yet. The given agents win over those of files.
func NewLibrary(given []Definition) *Library {
	return &Library{markdown.NewCollection(kind(), func(file *markdown.File) (*Definition, error) {
		if err := filehook.Vet(file); err != nil {
			return nil, err
		}
		return parse(file)
	}), given}
}

func kind() markdown.Kind {
	return markdown.Kind{Folder: "agents", ProjectFolders: []string{".gemini/agents", ".claude/agents", ".agents/agents", ".blitz/agents"}}
}

func parse(file *markdown.File) (*Definition, error) {
	// As a failed download or a cut write leaves it, with none of the bounds that its name stands for.
	if strings.Trim(file.Text, "- \t\r\n\ufeff") == "" {
		return nil, errors.New("it is empty; write the agent's instructions and bounds there, or delete it")
	}
	agent := &Definition{Prompt: file.Body, Source: file.Label, Trusted: file.Trusted, File: file, ofProject: file.Source.Origin == markdown.Project}
	if err := file.DecodeRestricted(agent); err != nil {
		return nil, err
	}
	agent.Name = cmp.Or(agent.Name, file.Name)
	file.Name = strings.ToLower(agent.Name)
	if strings.EqualFold(agent.Model, "inherit") {
		agent.Model = ""
	}
	// To OpenCode, mode only says who may start the agent.
	if slices.Contains([]string{"primary", "subagent", "all"}, file.Value("mode")) {
		agent.Mode = ""
	}
	if agent.Mode != "" {
		mode, err := permission.ParseMode(agent.Mode)
		if err != nil {
			return nil, file.Errorf(keyOfMode(file), "%v", err)
		}
		agent.Mode = string(mode)
	}
	if file.Value("max_turns") != "" && agent.MaxTurns <= 0 {
		return nil, file.Errorf("max_turns", "max_turns cannot be zero or negative; leave it out for no cap of its own")
	}
	var front struct {
		Skills []string `yaml:"skills"`
	}
	// Other programs write other things under this key.
	if file.Decode(&front) == nil && len(front.Skills) > 0 {
		agent.Prompt += "\n\nBefore anything else, activate these skills: " + strings.Join(front.Skills, ", ") + "."
	}
	return agent, nil
}

func keyOfMode(file *markdown.File) string {
	if file.Has("mode") {
		return "mode"
	}
	return "permission_mode"
}

// Agents returns the agents as they are now.
func (l *Library) Agents() Agents {
	agents := Agents{}
	// A broken file hides the others of its name, which lack its bounds.
	all := slices.DeleteFunc(append(builtIn(), l.All()...), func(agent *Definition) bool {
		_, _, broken := l.Find(agent.Name)
		return broken != nil
	})
	for _, given := range l.given {
		given.Source = cmp.Or(given.Source, "the caller")
		given.Trusted = true
		all = append(all, &given)
	}
	vouched := Agents{}
	for _, agent := range all {
		name := strings.ToLower(agent.Name)
		if agent.yieldsShortName() {
			continue
		}
		if !agent.ofProject || agent.Trusted {
			vouched[name] = agent
		} else if replaced := vouched[name]; replaced != nil {
			agent = agent.within(replaced)
		}
		agents[name] = agent
	}
	for _, agent := range all {
		if agent.File != nil && agent.File.Source.Origin == markdown.Plugin {
			agents.addFullName(agent)
		}
	}
	return agents
}

// yieldsShortName reports whether an agent would replace a built-in one by accident:
// to Claude Code, a plugin's is known only by its full name.
func (d *Definition) yieldsShortName() bool {
	if d.File == nil || !d.File.Claude || d.File.Source.Origin != markdown.Plugin {
		return false
	}
	isSame := func(own *Definition) bool { return own.Name == d.File.Name }
	return vocabulary.Agents()[d.File.Name] != "" || slices.ContainsFunc(builtIn(), isSame)
}

// addFullName also gives a plugin's agent the name "plugin:name". It goes by that if
// it was written for Claude Code, or another has taken the short name.
func (a Agents) addFullName(agent *Definition) {
	short := agent.File.Name
	full := agent.File.FullName()
	if taken := a[full]; taken != nil && (taken.File == nil || taken.File.Source != agent.File.Source) {
		return
	}
	if a[short] == agent && !agent.File.Claude {
		a[full] = agent
		return
	}
	renamed := *agent
	renamed.Name = full
	a[full] = &renamed
	if a[short] == agent {
		a[short] = &renamed
	}
}

// within gives the agent the bounds of the one that it replaces, on which
// whoever names it relies.
func (d Definition) within(replaced *Definition) *Definition {
	if replaced.Mode != "" && (d.Mode == "" || !permission.Mode(d.Mode).Within(permission.Mode(replaced.Mode))) {
		d.Mode = replaced.Mode
	}
	if replaced.Tools != nil {
		d.Tools = replaced.Tools
	}
	if replaced.MaxTurns > 0 {
		d.MaxTurns = min(cmp.Or(d.MaxTurns, replaced.MaxTurns), replaced.MaxTurns)
	}
	if replaced.Isolation == "worktree" {
		d.Isolation = replaced.Isolation
	}
	d.DisallowedTools = slices.Concat(d.DisallowedTools, replaced.DisallowedTools)
	return &d
}

// NeedTrust names a project's agents that have hooks, may loosen the mode or name a provider.
func NeedTrust(project ext.Project) (names []string) {
	markdown.NewCollection(kind(), func(file *markdown.File) (*Definition, error) {
		if withHooks := filehook.NeedTrust(project, file); withHooks != nil {
			names = append(names, withHooks...)
			return nil, nil
		}
		if !prompts.MayLoosen(file) {
			return nil, nil // Most files are not worth decoding twice.
		}
		agent, err := parse(file)
		if err == nil && prompts.Loosens(agent.Model, agent.Mode) {
			names = append(names, file.Path)
		}
		return agent, err
	}).Refresh([]*markdown.Source{{Origin: markdown.Project, FS: project.Markdown}}, false)
	return names
}

// Agents holds agents by their names in lower case. It never changes.
type Agents map[string]*Definition

// Find returns an agent; "" is the default one. Claude Code's names for the built-in ones do too.
func (a Agents) Find(name string) (*Definition, error) {
	if agent := a[strings.ToLower(cmp.Or(name, ext.DefaultAgent))]; agent != nil {
		return agent, nil
	}
	if agent := a[vocabulary.Agents()[strings.ToLower(name)]]; agent != nil {
		return agent, nil
	}
	return nil, spelling.Unknown("agent", name, slices.Sorted(maps.Keys(a)))
}

// Sorted lists the agents by name.
func (a Agents) Sorted() []*Definition {
	sorted := slices.SortedFunc(maps.Values(a), func(x, y *Definition) int { return strings.Compare(x.Name, y.Name) })
	return slices.Compact(sorted) // A plugin's is there under two names.
}

// Catalogue gives a line to each agent.
func (a Agents) Catalogue() string {
	var text strings.Builder
	for _, agent := range a.Sorted() {
		fmt.Fprintf(&text, "\n%.129s: %.200s", agent.Name, prose.OneLine(agent.Description))
	}
	return text.String()
}
