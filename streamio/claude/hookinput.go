package claude

import (
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// This file makes the inputs of Claude Code's own events from those of the session's.

// keepTyped remembers a prompt for the hooks that see it before it is expanded.
func (c *Conn) keepTyped(prompt *streamio.User) {
	if strings.HasPrefix(prompt.Text, "/") && len(c.launch.Hooks) > 0 {
		c.typed.Store(prompt.ID, prompt.Text)
	}
}

// reshape turns the input of one of a hook's [Hook.Moments] into that of its own
// event. It returns nil if this is no such event after all.
func (c *Conn) reshape(h Hook, input []byte) []byte {
	in := vocabulary.Parse(input)
	if in.Text("hook_event_name") == h.Event {
		return input
	}
	in.Set("hook_event_name", h.Event)
	switch h.Event {
	case "PostToolBatch":
		call := vocabulary.Arguments{"tool_response": in["error"]}
		for _, field := range []string{"tool_name", "tool_input", "tool_use_id", "tool_response"} {
			if in[field] != nil {
				call[field] = in[field]
			}
			delete(in, field)
		}
		in.Set("tool_calls", []json.RawMessage{call.JSON()})
	case "UserPromptExpansion":
		typed, name, args := c.typedCommand(in.Text("prompt_id"))
		if typed == "" || typed == in.Text("prompt") || !h.matches(name) {
			return nil
		}
		in.Set("expansion_type", "slash_command")
		in.Set("command_name", name)
		in.Set("command_args", args)
		in.Set("prompt", typed)
	case "PreSkillShellCommand":
		name, invoker := c.runningCommand(in.Text("prompt_id"))
		if name == "" {
			return nil
		}
		in.Set("command_name", name)
		in.Set("invoked_by", invoker)
	}
	return in.JSON()
}

// typedCommand returns a prompt as it was typed, and its parts, if it began with a slash.
func (c *Conn) typedCommand(promptID string) (typed, name, args string) {
	kept, found := c.typed.Load(promptID)
	if !found {
		return "", "", ""
	}
	typed, _ = kept.(string)
	name, args = splitCommand(typed)
	return typed, name, strings.TrimSpace(args)
}

// runningCommand names the command or skill that is being expanded, if any. A
// shell call that comes now is one of its inline commands.
func (c *Conn) runningCommand(promptID string) (name, invoker string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.replied {
		_, name, _ = c.typedCommand(promptID)
		return name, "user"
	}
	for _, call := range c.calls {
		if call.name == "Skill" {
			return call.input.Text("skill"), "claude"
		}
	}
	return "", ""
}
