package claude

import (
	"cmp"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// A task is a running sub-agent.
type task struct {
	agent, description string
	started            time.Time
	usage              taskUsage
	// said is its latest text, which in the end is its report.
	said string
}

type taskUsage struct {
	Tokens     int64 `json:"total_tokens"`
	ToolUses   int   `json:"tool_uses"`
	DurationMS int64 `json:"duration_ms"`
}

// A taskLine is any of the lines about a task. Its id is that of the call that started it.
type taskLine struct {
	head
	TaskID      string     `json:"task_id"`
	ToolUseID   string     `json:"tool_use_id"`
	TaskType    string     `json:"task_type"`
	Agent       string     `json:"subagent_type"`
	Description string     `json:"description"`
	Background  *bool      `json:"is_backgrounded,omitempty"`
	Prompt      string     `json:"prompt,omitempty"`
	Usage       *taskUsage `json:"usage,omitempty"`
	LastTool    string     `json:"last_tool_name,omitempty"`
	Status      string     `json:"status,omitempty"`
	Summary     *string    `json:"summary,omitempty"`
	OutputFile  *string    `json:"output_file,omitempty"`
}

func (c *Conn) taskLine(subtype, id string, t *task) *taskLine {
	t.usage.DurationMS = time.Since(t.started).Milliseconds()
	return &taskLine{head: c.head("system", subtype), TaskID: id, ToolUseID: id, TaskType: "local_agent", Agent: t.agent, Description: t.description, Usage: &t.usage}
}

// followTasks writes what an event says of a sub-agent.
func (c *Conn) followTasks(event streamio.Event) {
	if change, isChange := event.(*streamio.SubAgent); isChange {
		if change.State == "running" {
			c.startTask(change)
		} else {
			c.endTask(change)
		}
		return
	}
	id := event.Head().ParentID
	t := c.tasks[id]
	if t == nil {
		return
	}
	switch event := event.(type) {
	case *streamio.Usage:
		t.usage.Tokens += event.Input + event.CachedInput + event.CacheWrite + event.Output
	case *streamio.Text:
		t.said = event.Text
	case *streamio.ToolCall:
		t.usage.ToolUses++
		line := c.taskLine("task_progress", id, t)
		line.LastTool = cmp.Or(c.tools[event.Name].Name, event.Name)
		c.emit(line)
	}
}

func (c *Conn) startTask(start *streamio.SubAgent) {
	input := c.calls[start.ID].input
	t := &task{agent: start.Name, description: clip(cmp.Or(input.Text("description"), start.Name), brief), started: time.Now()}
	c.tasks[start.ID] = t
	line := c.taskLine("task_started", start.ID, t)
	line.Usage = nil
	line.Background = &start.Background
	line.Prompt = clip(input.Text("prompt"), room)
	c.emit(line)
	c.keep(start.ID, &record{Type: "user", UUID: newUUID(), Place: &Place{}}, object{"role": "user", "content": input.Text("prompt")})
}

func (c *Conn) endTask(end *streamio.SubAgent) {
	t := c.tasks[end.ID]
	if t == nil {
		return
	}
	delete(c.tasks, end.ID)
	delete(c.files.last, end.ID)
	c.endMessage(c.speaker(end.ID))
	line := c.taskLine("task_notification", end.ID, t)
	line.Status = cmp.Or(map[string]string{"done": "completed"}[end.State], end.State)
	line.Summary = new(clip(t.said, room))
	line.OutputFile = new("") // The summary is the whole report.
	c.emit(line)
}
