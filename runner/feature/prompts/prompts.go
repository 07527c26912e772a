// Package prompts holds prompt commands and skills: files whose text becomes a
// prompt when someone types /name, or when the agent activates a skill.
//
// A file that was written for Claude Code means what it does there: its positions
// count from $0, its allowed-tools approve calls, and its inline commands are run.
// The last two need trust, and every call still passes the gate.
package prompts

import (
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/filehook"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// A Prompt is a command or a skill.
type Prompt struct {
	Name         string `json:"name"`
	Description  string `json:"help" yaml:"description"`
	ArgumentHint string `json:"usage,omitempty" yaml:"argument-hint"`
	Agent        string `json:"-" yaml:"agent"`
	Model        string `json:"-" yaml:"model"`
	Mode         string `json:"-" yaml:"mode" also:"permission_mode"`
	// Tools, unless nil, are rules that every call must fall under.
	Tools []string `json:"-" yaml:"tools"`
	// Approved are allow rules. In a file of Blitz's own, the key is another name for tools.
	Approved        []string `json:"-" yaml:"allowed-tools"`
	DisallowedTools []string `json:"-" yaml:"disallowed-tools"`
	// ForPeople keeps a skill from the agent, and Invocable, if false, from /name.
	ForPeople bool  `json:"-" yaml:"disable-model-invocation"`
	Invocable *bool `json:"-" yaml:"user-invocable"`

	Label string         `json:"file"`
	Skill bool           `json:"skill,omitempty"`
	File  *markdown.File `json:"-"`

	body   string
	claude claudeKeys

	// code is a skill's scripts and what they may load, by path from its folder.
	code []string
	// digest is that of the code when it was trusted, or "".
	digest string
}

// A Library is the commands and skills of a list of sources. Refresh must not
// run beside any other use of it.
type Library struct {
	commands, gemini, skills *markdown.Collection[*Prompt]
	// only is [Commands.OnlySkills].
	only []string
}

func commandKind() markdown.Kind {
	return markdown.Kind{Folder: "commands", ProjectFolders: []string{".claude/commands", ".agents/workflows", ".blitz/commands"}}
}

func skillKind() markdown.Kind {
	return markdown.Kind{Folder: "skills", Entry: "SKILL.md", ProjectFolders: []string{".gemini/skills", ".codex/skills", ".claude/skills", ".agents/skills", ".blitz/skills"}}
}

// NewLibrary reads nothing yet.
func NewLibrary() *Library {
	return &Library{
		commands: markdown.NewCollection(commandKind(), vetted(parseCommand)),
		gemini:   markdown.NewCollection(markdown.Kind{ProjectFolders: []string{".gemini/commands"}, Suffix: ".toml"}, parseGemini),
		skills:   markdown.NewCollection(skillKind(), vetted(parseSkill)),
	}
}

// vetted refuses a file that could not keep to its hooks.
func vetted(parse func(*markdown.File) (*Prompt, error)) func(*markdown.File) (*Prompt, error) {
	return func(file *markdown.File) (*Prompt, error) {
		if err := filehook.Vet(file); err != nil {
			return nil, err
		}
		return parse(file)
	}
}

// collections are in the order in which they win a name within one origin.
func (l *Library) collections() []*markdown.Collection[*Prompt] {
	return []*markdown.Collection[*Prompt]{l.commands, l.skills, l.gemini}
}

// Refresh takes in what has changed, and reports whether anything has.
func (l *Library) Refresh(sources []*markdown.Source, force bool) (changed bool) {
	// To Claude Code, the user's commands and skills win over a project's.
	if i := slices.IndexFunc(sources, isClaudeHome); i >= 0 {
		sources = slices.Concat(sources[:i], sources[i+1:], sources[i:i+1])
	}
	for _, c := range l.collections() {
		changed = c.Refresh(sources, force) || changed
	}
	return changed
}

// Problems says which files did not load, and why.
func (l *Library) Problems() (problems []error) {
	for _, c := range l.collections() {
		problems = append(problems, c.Problems()...)
	}
	return problems
}

// Files lists those that loaded.
func (l *Library) Files() (files []*markdown.File) {
	for _, c := range l.collections() {
		files = append(files, c.Files()...)
	}
	return files
}

// Find returns what /name runs, or nil. If a file of that name is broken, it
// returns the reason: to run another in its place would be a surprise.
func (l *Library) Find(name string) (best *Prompt, _ error) {
	for _, c := range l.collections() {
		p, found, err := c.Find(name)
		if err != nil {
			return nil, err
		}
		if found && p.isInvocable() && (best == nil || p.beats(best)) {
			best = p
		}
	}
	if best != nil {
		return best, nil
	}
	for _, p := range slices.Backward(l.skills.All()) {
		if p.isInvocable() && p.isAlsoNamed(name) {
			return p, nil
		}
	}
	return nil, nil
}

func (p *Prompt) isInvocable() bool { return p.Invocable == nil || *p.Invocable }

// beats decides between files of one name and of different kinds.
func (p *Prompt) beats(other *Prompt) bool {
	source := p.File.Source
	switch {
	case source == other.File.Source:
		return p.Skill && p.File.Claude && other.File.Claude
	case isClaudeHome(source) || isClaudeHome(other.File.Source):
		return isClaudeHome(source)
	}
	return source.Origin.Beats(other.File.Source.Origin)
}

// A Listed prompt has the name that it is shown by.
type Listed struct {
	Name string
	*Prompt
}

// list returns those that find can reach, by name. A plugin's goes by "plugin:name"
// if it was written for Claude Code, or another has taken the short name.
func list(all []*Prompt, find func(name string) *Prompt) (listed []Listed) {
	for _, p := range all {
		switch {
		case !p.File.Source.Claude && find(p.Name) == p:
			listed = append(listed, Listed{p.Name, p})
		case find(p.File.FullName()) == p:
			listed = append(listed, Listed{p.File.FullName(), p})
		}
	}
	slices.SortFunc(listed, func(a, b Listed) int { return strings.Compare(a.Name, b.Name) })
	return listed
}

// Commands lists all that /name can run.
func (l *Library) Commands() []Listed {
	return list(slices.Concat(l.commands.All(), l.skills.All(), l.gemini.All()), func(name string) *Prompt {
		found, _ := l.Find(name) // A broken file hides the others.
		return found
	})
}

// KeepsPlanMode reports whether a file must run in plan mode whatever it says:
// it is a project's, is not trusted, and has the name of a read-only command.
func (l *Library) KeepsPlanMode(file *markdown.File) bool {
	return file.Source.Origin == markdown.Project && !file.Trusted && slices.ContainsFunc(slices.Concat(l.commands.All(), l.skills.All()), func(p *Prompt) bool {
		return p.Name == file.Name && p.Mode == string(permission.Plan) && p.File.Source.Origin != markdown.Project
	})
}
