package transcript

import (
	"slices"

	"github.com/blitz-runner/blitz/runner/model"
)

// A Skill is instructions that the user or the agent has loaded.
type Skill struct {
	Name, Text string
}

// activate makes a skill the latest, in place of any earlier text of it.
func (s *State) activate(name, text string) {
	others := slices.DeleteFunc(slices.Clone(s.Skills), func(skill Skill) bool { return skill.Name == name })
	s.Skills = append(others, Skill{Name: name, Text: text})
}

// noteSkill remembers the skill that a result loaded, so that a summary can repeat it.
func (s *State) noteSkill(result *model.Result) {
	if result != nil && result.Skill != "" {
		s.activate(result.Skill, result.Output)
	}
}

// Steering returns the prompts that have joined the latest turn, whether or not they are summarised.
func (s *State) Steering() []*model.Message { return slices.Clip(s.opening.steering) }
