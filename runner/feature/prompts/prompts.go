// Package prompts holds prompt commands and skills: files whose text becomes a
// prompt when someone types /name, or when the agent activates a skill.
//
// Expanding one runs nothing. What its frontmatter asks for is only reported
// here, with whether the file is trusted; the caller decides what applies.
package prompts

import (
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// A Prompt is a command or a skill.
type Prompt struct {
	Name            string   `json:"name"`
	Description     string   `json:"help" yaml:"description"`
	ArgumentHint    string   `json:"usage,omitempty" yaml:"argument-hint"`
	Agent           string   `json:"-" yaml:"agent"`
	Model           string   `json:"-" yaml:"model"`
	Mode            string   `json:"-" yaml:"mode" also:"permission_mode"`
	AllowedTools    []string `json:"-" yaml:"allowed-tools" also:"tools"`
	DisallowedTools []string `json:"-" yaml:"disallowed-tools"`
	// ForPeople keeps a skill from the agent, and Invocable, if false, from /name.
	ForPeople bool  `json:"-" yaml:"disable-model-invocation"`
	Invocable *bool `json:"-" yaml:"user-invocable"`

	Label string         `json:"file"`
	Skill bool           `json:"skill,omitempty"`
	File  *markdown.File `json:"-"`

	body string

	// code is a skill's scripts and what they may load, by path from its folder.
	code []string
	// digest is that of the code when it was trusted, or "".
	digest string
}

// A Library is the commands and skills of a list of sources. Refresh must not
// run beside any other use of it.
type Library struct {
	commands, gemini, skills *markdown.Collection[*Prompt]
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
		commands: markdown.NewCollection(commandKind(), parseCommand),
		gemini:   markdown.NewCollection(markdown.Kind{ProjectFolders: []string{".gemini/commands"}, Suffix: ".toml"}, parseGemini),
		skills:   markdown.NewCollection(skillKind(), parseSkill),
	}
}

// collections are in the order in which they win a name within one origin.
func (l *Library) collections() []*markdown.Collection[*Prompt] {
	return []*markdown.Collection[*Prompt]{l.commands, l.skills, l.gemini}
}

// Refresh takes in what has changed, and reports whether anything has.
func (l *Library) Refresh(sources []*markdown.Source, force bool) (changed bool) {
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

// Find returns what /name runs, or nil. If a file of that name is broken, it
// returns the reason: to run another in its place would be a surprise.
func (l *Library) Find(name string) (best *Prompt, _ error) {
	for _, c := range l.collections() {
		p, found, err := c.Find(name)
		if err != nil {
			return nil, err
		}
		if found && (p.Invocable == nil || *p.Invocable) && (best == nil || p.File.Source.Origin.Beats(best.File.Source.Origin)) {
			best = p
		}
	}
	return best, nil
}

// Commands lists all that /name can run, by name.
func (l *Library) Commands() []*Prompt {
	var all []*Prompt
	for _, c := range l.collections() {
		for _, p := range c.Winners() {
			if best, _ := l.Find(p.Name); best == p {
				all = append(all, p)
			}
		}
	}
	slices.SortFunc(all, func(a, b *Prompt) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// KeepsPlanMode reports whether a file must run in plan mode whatever it says:
// it is a project's, is not trusted, and has the name of a read-only command.
func (l *Library) KeepsPlanMode(file *markdown.File) bool {
	return file.Source.Origin == markdown.Project && !file.Trusted && slices.ContainsFunc(slices.Concat(l.commands.All(), l.skills.All()), func(p *Prompt) bool {
		return p.Name == file.Name && p.Mode == string(permission.Plan) && p.File.Source.Origin != markdown.Project
	})
}
