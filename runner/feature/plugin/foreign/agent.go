// Package foreign makes the plugins of other agents work in Blitz.
//
// [Agent.Convert] rewrites a copy of such a plugin, and names all that it leaves
// out. The hooks' scripts are not touched: [Agent.Translator] gives them the
// events that their own agent would, and reads their replies as it would.
package foreign

import (
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// An Agent is another coding agent, with its names for things.
type Agent struct {
	// Name is typed, and Title is shown.
	Name, Title string
	// Manifest is the path of the file that describes one of its plugins.
	Manifest string

	events map[hook.Name]string
	tools  map[string]vocabulary.Tool
	// kinds has its words for [hook.Event.Kind], where they differ.
	kinds map[string]string
	// read takes from a plugin what is particular to the agent.
	read func(*conversion) error
}

// Claude is the [Agent.Name] of Claude Code.
const Claude = "claude"

// Agents lists those whose plugins can be converted.
func Agents() []*Agent { return []*Agent{claude(), gemini()} }

// Named finds an agent.
func Named(name string) (*Agent, error) {
	var names []string
	for _, a := range Agents() {
		names = append(names, a.Name)
		if strings.EqualFold(a.Name, name) {
			return a, nil
		}
	}
	return nil, spelling.Unknown("agent", name, names)
}

func (a *Agent) isGemini() bool { return a.Name == "gemini" }

// Variables are those that the agent sets for a plugin's programs.
func (a *Agent) Variables(root, data, workspace string) map[string]string {
	if a.isGemini() {
		return map[string]string{"GEMINI_PROJECT_DIR": workspace, "GEMINI_CWD": workspace, "CLAUDE_PROJECT_DIR": workspace}
	}
	return map[string]string{"CLAUDE_PLUGIN_ROOT": root, "CLAUDE_PLUGIN_DATA": data, "CLAUDE_PROJECT_DIR": workspace}
}
