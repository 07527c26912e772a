package claude

import (
	"cmp"
	"slices"

	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// Offers returns the test of whether the model gets one of Blitz's built-in
// tools. denied are the rules of Deny, one by one.
func (l *Launch) Offers(denied []string) func(tool string) bool {
	tools := vocabulary.Tools()
	// These serve another tool, and come and go with it.
	serves := map[string]string{
		"shell_output": "Bash", "kill_shell": "Bash", "list_tasks": "Task", "task_output": "Task", "stop_task": "Task", "run_skill_script": "Skill",
		"lsp": "LSP",
	}
	return func(tool string) bool {
		name := cmp.Or(serves[tool], tools[tool].Name, tool)
		in := func(list []string) bool {
			return slices.Contains(list, name) || slices.Contains(list, tool) || name == "Task" && slices.Contains(list, "Agent")
		}
		switch {
		// A client's checks on Write, Edit and Bash must see every change.
		case tool == "apply_patch", tool == "delete_file":
			return false
		case name == "Skill" && l.NoSkills:
			return false
		// Its calls go elsewhere, and so never start a command for these to serve.
		case serves[tool] == "Bash" && l.ToolAliases["Bash"] != "":
			return false
		}
		return !in(denied) && (l.Tools == nil || in(l.Tools))
	}
}

// OwnRule rewrites a rule that Blitz would take to be about every change to a
// file, where Claude Code means one tool.
func OwnRule(rule string) string {
	return cmp.Or(map[string]string{"Write": "write_file", "MultiEdit": "multi_edit", "NotebookEdit": "notebook_edit"}[rule], rule)
}

// An Alias sends the calls of one tool to another. Args, if set, rewrites their arguments.
type Alias struct {
	Tool string
	Args func(args []byte) []byte
}

// Aliases returns ToolAliases by the names that a model may call. A built-in tool
// has two, and its arguments go on as Claude Code writes them for the workspace dir.
func (l *Launch) Aliases(dir string) map[string]Alias {
	tools := vocabulary.Tools()
	own := map[string]string{"Agent": "invoke_agent"}
	for name, tool := range tools {
		own[tool.Name] = name
	}
	aliases := map[string]Alias{}
	for from, to := range l.ToolAliases {
		if from == to {
			continue
		}
		to = cmp.Or(own[to], to)
		aliases[from] = Alias{Tool: to}
		if name := own[from]; name != "" {
			aliases[name] = Alias{Tool: to, Args: func(args []byte) []byte { return tools[name].Input(vocabulary.Fold(args), dir).JSON() }}
		}
	}
	return aliases
}
