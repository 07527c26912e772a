package foreign

import (
	"cmp"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// An input is an event as either agent writes it.
type input struct {
	Event          string `json:"hook_event_name"`
	SessionID      string `json:"session_id"`
	PromptID       string `json:"prompt_id,omitempty"`
	TranscriptPath string `json:"transcript_path"`
	Cwd            string `json:"cwd"`
	PermissionMode string `json:"permission_mode,omitempty"`
	Timestamp      string `json:"timestamp,omitempty"`

	ToolName     string          `json:"tool_name,omitempty"`
	ToolInput    json.RawMessage `json:"tool_input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	ToolResponse any             `json:"tool_response,omitempty"`
	Error        string          `json:"error,omitempty"`

	Prompt           string `json:"prompt,omitempty"`
	PromptResponse   string `json:"prompt_response,omitempty"`
	LastMessage      string `json:"last_assistant_message,omitempty"`
	StopHookActive   *bool  `json:"stop_hook_active,omitempty"`
	Source           string `json:"source,omitempty"`
	Reason           string `json:"reason,omitempty"`
	Trigger          string `json:"trigger,omitempty"`
	AgentType        string `json:"agent_type,omitempty"`
	NotificationType string `json:"notification_type,omitempty"`
	Message          string `json:"message,omitempty"`

	// subject is what a matcher looks at, if anything.
	subject string
}

// A response is a result as Gemini CLI gives it.
type response struct {
	LLMContent    *string `json:"llmContent,omitempty"`
	ReturnDisplay *string `json:"returnDisplay,omitempty"`
	Error         string  `json:"error,omitempty"`
}

// inputs returns what the agent would tell its hooks of an event: nothing, if it
// has no such moment, and for a patch one call for each change.
func (a *Agent) inputs(e hook.Event) []input {
	in := input{Event: a.events[e.Name], SessionID: e.SessionID, TranscriptPath: e.TranscriptPath, Cwd: e.Cwd, subject: cmp.Or(a.kinds[e.Kind], e.Kind)}
	if a.isGemini() {
		in.Timestamp = time.Now().UTC().Format(time.RFC3339)
	} else {
		in.PermissionMode = vocabulary.Mode(e.PermissionMode)
		in.PromptID = e.PromptID
	}
	switch e.Name {
	case hook.SessionStart:
		in.Source = in.subject
		if e.Kind == "cd" {
			in.Source = "startup"
			in.subject = "startup"
		} else if e.Kind == "new" {
			in.Source = "clear"
			in.subject = "clear"
		}
	case hook.SessionEnd:
		in.Reason = in.subject
	case hook.PromptSubmit:
		in.Prompt = e.Prompt
	case hook.PreCompact, hook.PostCompact:
		in.Trigger = in.subject
	case hook.Notification:
		in.NotificationType = in.subject
		in.Message = e.Message
		if a.kinds[e.Kind] == "" {
			return nil
		}
	case hook.SubagentStart:
		in.AgentType = e.Kind
	case hook.Stop, hook.SubagentStop:
		in.AgentType = e.Kind
		in.StopHookActive = new(e.Continued > 0)
		if a.isGemini() {
			in.PromptResponse = e.Result
		} else {
			in.LastMessage = e.Result
		}
	default:
		return a.calls(in, e)
	}
	return []input{in}
}

// parseArguments reads a call's arguments as its tool does.
func (a *Agent) parseArguments(e hook.Event) vocabulary.Arguments {
	if _, known := a.tools[e.Tool]; known || e.Tool == "apply_patch" {
		return vocabulary.Fold(e.Args)
	}
	return vocabulary.Parse(e.Args)
}

// editsOf splits a call that makes several edits, since a hook knows only single ones.
func editsOf(tool string, args vocabulary.Arguments) []file.Edit {
	switch tool {
	case "apply_patch":
		return file.PatchEdits(args.Text("input"))
	case "edit_file":
		return file.ListedEdits(args.JSON())
	}
	return nil
}

func (a *Agent) calls(in input, e hook.Event) (inputs []input) {
	args := a.parseArguments(e)
	edits := editsOf(e.Tool, args)
	if edits == nil && e.Tool != "apply_patch" {
		return []input{a.call(in, e, e.Tool, args)}
	}
	for _, edit := range edits {
		tool := "edit_file"
		args := vocabulary.Arguments{}
		args.Set("path", edit.Path)
		if edit.Creates {
			tool = "write_file"
			args.Set("content", edit.New)
		} else {
			args.Set("old_string", edit.Old)
			args.Set("new_string", edit.New)
		}
		if edit.All {
			args.Set("replace_all", true)
		}
		inputs = append(inputs, a.call(in, e, tool, args))
	}
	return inputs
}

func (a *Agent) call(in input, e hook.Event, tool string, args vocabulary.Arguments) input {
	theirs := a.tools[tool]
	shown := theirs.Input(args, e.Cwd)
	in.ToolName = cmp.Or(theirs.Name, tool)
	in.ToolUseID = e.CallID
	in.ToolInput = shown.JSON()
	in.subject = in.ToolName
	switch {
	case e.Name != hook.PostTool && e.Name != hook.PostToolFailure:
	case a.isGemini():
		response := &response{LLMContent: &e.Result, ReturnDisplay: &e.Result}
		if e.Name == hook.PostToolFailure {
			response.Error = e.Result
		}
		in.ToolResponse = response
	case e.Name == hook.PostToolFailure:
		in.Error = e.Result
	default:
		in.ToolResponse = vocabulary.Outcome{Tool: in.ToolName, Input: shown, Output: e.Result}.Structured()
	}
	return in
}
