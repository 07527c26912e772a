package progress

import (
	"context"
	"fmt"

	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

const todoSchema = `{"type":"object","properties":{"tasks":{"type":"array","items":{"type":"object","properties":{` +
	`"content":{"type":"string"},"status":{"type":"string","enum":["pending","in_progress","done"]}},` +
	`"required":["content","status"]}}},"required":["tasks"]}`

// todo returns the tool that keeps the task list in log.
func todo(log *transcript.Log) tool.Tool {
	const description = "Replace your task list, which the user sees. For work of several steps; keep it current."
	aliases := tool.Aliases{
		Names:    []string{"TodoWrite", "write_todos", "update_plan"},
		Args:     map[string]string{"todos": "tasks", "plan": "tasks", "step": "content"},
		Words:    map[string]string{"completed": "done", "complete": "done"},
		Comments: []string{"activeForm", "id", "priority", "explanation"},
	}
	return tool.New("todo", description, todoSchema, func(list transcript.TaskList) (*tool.Action, error) {
		done := 0
		for _, task := range list.Tasks {
			if task.Status == "done" {
				done++
			}
		}
		progress := fmt.Sprintf("%d of %d done", done, len(list.Tasks))
		return &tool.Action{Detail: progress, Run: func(ctx context.Context) (tool.Result, error) {
			tool.ScopeOf(ctx).Emit(&streamio.Tasks{Tasks: list.Tasks})
			return tool.Result{Output: progress}, log.Append(transcript.Entry{Tasks: &list})
		}}, nil
	}).AsInert().WithAliases(aliases)
}
