package blitztest

import (
	"path/filepath"

	"github.com/goccy/go-json"
)

// Args are a call's arguments.
type Args map[string]any

// Reply is one reply of the scripted model.
type Reply struct {
	// Expect is text that the newest message to the model must hold.
	Expect string     `json:"expect,omitempty"`
	Text   string     `json:"text,omitempty"`
	Calls  []ToolCall `json:"calls,omitempty"`
}

// ToolCall is a call in a [Reply].
type ToolCall struct {
	Name string `json:"name"`
	Args Args   `json:"args,omitempty"`
}

// Say is a reply of text alone, which ends a turn.
func Say(text string) Reply { return Reply{Text: text} }

// Call is a reply that calls one tool.
func Call(name string, args Args) Reply { return Reply{Calls: []ToolCall{{name, args}}} }

// Shell is a reply that runs one command.
func Shell(command string) Reply { return Call("run_shell_command", Args{"command": command}) }

// Write is a reply that writes a file.
func Write(path, content string) Reply {
	return Call("write_file", Args{"path": path, "content": content})
}

// After makes the run fail unless the model has just been told the text.
func (r Reply) After(text string) Reply {
	r.Expect = text
	return r
}

// Script makes a model with these replies the default of later runs, each of
// which starts at the first. It returns the model's name.
func (p *Project) Script(replies ...Reply) string {
	p.t.Helper()
	var lines []byte
	for _, reply := range replies {
		line, err := json.Marshal(reply)
		must(p.t, err)
		lines = append(append(lines, line...), '\n')
	}
	return p.ScriptLines(string(lines))
}

// ScriptLines is [Project.Script] for replies that are already JSON lines.
func (p *Project) ScriptLines(lines string) string {
	p.t.Helper()
	model := "script/" + p.Write(filepath.Join(p.root, "replies.jsonl"), lines)
	p.Setenv("BLITZ_MODEL", model)
	return model
}
