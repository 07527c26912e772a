package vocabulary

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Tools returns Claude Code's tools, by Blitz's names.
func Tools() map[string]Tool {
	file := map[string]string{"path": "file_path"}
	return map[string]Tool{
		"run_shell_command": {"Bash", map[string]string{"background": "run_in_background"}, scale("timeout_seconds", "timeout", 1000), scale("timeout", "timeout_seconds", 0.001)},
		"read_file":         {"Read", map[string]string{"path": "file_path", "start_line": "offset"}, endToLimit, limitToEnd},
		"write_file":        {Name: "Write", Args: file},
		"edit_file":         {Name: "Edit", Args: file},
		"notebook_edit":     {"NotebookEdit", map[string]string{"path": "notebook_path", "source": "new_source", "action": "edit_mode"}, cellToID, idToCell},
		"list_files":        {Name: "LS"},
		"glob":              {Name: "Glob"},
		"grep":              {Name: "Grep", Args: map[string]string{"ignore_case": "-i"}},
		"shell_output":      {Name: "BashOutput", Args: map[string]string{"id": "bash_id"}},
		"kill_shell":        {Name: "KillShell", Args: map[string]string{"id": "shell_id"}},
		"todo":              {"TodoWrite", map[string]string{"tasks": "todos"}, renameStatus("done", "completed"), renameStatus("completed", "done")},
		"ask_user_question": {Name: "AskUserQuestion", reshape: listQuestions},
		"exit_plan_mode":    {Name: "ExitPlanMode"},
		"activate_skill":    {Name: "Skill", Args: map[string]string{"name": "skill"}},
		"invoke_agent":      {Name: "Task", Args: map[string]string{"agent": "subagent_type", "background": "run_in_background"}},
		"task_output":       {Name: "TaskOutput", Args: map[string]string{"id": "task_id"}},
		"stop_task":         {Name: "TaskStop", Args: map[string]string{"id": "task_id"}},
		"web_fetch":         {Name: "WebFetch"},
		"web_search":        {Name: "WebSearch"},
	}
}

// Mode returns Claude Code's name for a permission mode.
func Mode(mode string) string {
	return cmp.Or(map[string]string{"accept-edits": "acceptEdits", "dont-ask": "dontAsk", "bypass": "bypassPermissions"}[mode], mode)
}

func scale(from, to string, factor float64) func(Arguments) {
	return func(args Arguments) {
		args.move(from, to)
		if args[to] != nil {
			args.Set(to, valueOf[float64](args, to)*factor)
		}
	}
}

func endToLimit(args Arguments) {
	args.move("end_line", "limit")
	if args["limit"] != nil {
		args.Set("limit", valueOf[float64](args, "limit")-max(valueOf[float64](args, "offset"), 1)+1)
	}
}

func limitToEnd(args Arguments) {
	args.move("limit", "end_line")
	if args["end_line"] != nil {
		args.Set("end_line", valueOf[float64](args, "end_line")+max(valueOf[float64](args, "offset"), 1)-1)
	}
}

// firstCell is the number of the cell that cell-0 stands for. An insertion names
// the cell before the new one, and none at the top.
func firstCell(args Arguments) int {
	if args.Text("edit_mode") == "insert" {
		return 2
	}
	return 1
}

func cellToID(args Arguments) {
	args.move("cell", "cell_id")
	index := valueOf[float64](args, "cell_id") - float64(firstCell(args))
	delete(args, "cell_id")
	if index >= 0 {
		args.Set("cell_id", fmt.Sprintf("cell-%.0f", index))
	}
}

// idToCell knows only cell-N. Any other id leaves the call without a cell, so it fails.
func idToCell(args Arguments) {
	id := args.Text("cell_id")
	delete(args, "cell_id")
	delete(args, "cell")
	args.Set("edit_mode", cmp.Or(args.Text("edit_mode"), "replace"))
	digits, counted := strings.CutPrefix(id, "cell-")
	if index, err := strconv.Atoi(digits); counted && err == nil && index >= 0 {
		args.Set("cell", index+firstCell(args))
	} else if id == "" && args.Text("edit_mode") == "insert" {
		args.Set("cell", 1)
	}
}

func renameStatus(from, to string) func(Arguments) {
	type todo struct {
		Content    string `json:"content"`
		Status     string `json:"status"`
		ActiveForm string `json:"activeForm"`
	}
	return func(args Arguments) {
		todos := append([]todo{}, valueOf[[]todo](args, "todos")...)
		for i, t := range todos {
			todos[i] = todo{t.Content, strings.Replace(t.Status, from, to, 1), t.Content}
		}
		args.Set("todos", todos)
	}
}

// A Question is one of AskUserQuestion's.
type Question struct {
	Question    string   `json:"question"`
	Header      string   `json:"header"`
	MultiSelect bool     `json:"multiSelect"`
	Options     []option `json:"options"`
}

type option struct {
	Label       string `json:"label"`
	Description string `json:"description"`
}

// NewQuestion returns a question in Claude Code's form.
func NewQuestion(text string, options []string, multiSelect bool) Question {
	q := Question{Question: text, Header: "Question", MultiSelect: multiSelect, Options: []option{}}
	for _, label := range options {
		q.Options = append(q.Options, option{Label: label})
	}
	return q
}

// Questions returns those of an AskUserQuestion's input.
func (args Arguments) Questions() []Question { return valueOf[[]Question](args, "questions") }

func listQuestions(args Arguments) {
	questions := []Question{}
	for _, q := range slices.Concat([]Arguments{args}, valueOf[[]Arguments](args, "questions")) {
		if text := q.Text("question"); text != "" {
			questions = append(questions, NewQuestion(text, valueOf[[]string](q, "options"), valueOf[bool](q, "multi_select")))
		}
	}
	clear(args)
	args.Set("questions", questions)
}
