// Package hook runs the user's own programs, web services and judges at points
// in an agent's work.
//
// A hook that decides is waited for, within its time-out. One that observes
// runs in the background, in order, and never delays the agent, unless it asks to be
// waited for after a call. A hook that fails is recorded and has no say, unless it
// is to fail closed. Programs run outside the sandbox, without model keys and forge
// tokens, and end with the run.
package hook

import (
	"context"
	"slices"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/permission"
)

// A Name is an event's.
type Name string

// The events.
const (
	SessionStart      Name = "session_start"
	PromptSubmit      Name = "prompt_submit"
	PreTool           Name = "pre_tool"
	PermissionRequest Name = "permission_request"
	PostTool          Name = "post_tool"
	PostToolFailure   Name = "post_tool_failure"
	SubagentStart     Name = "subagent_start"
	SubagentStop      Name = "subagent_stop"
	PreCompact        Name = "pre_compact"
	PostCompact       Name = "post_compact"
	Notification      Name = "notification"
	ConfigChange      Name = "config_change"
	Stop              Name = "stop"
	SessionEnd        Name = "session_end"
)

// Names lists the events, roughly in the order in which they come.
func Names() []Name {
	return []Name{
		SessionStart, PromptSubmit, PreTool, PermissionRequest, PostTool, PostToolFailure,
		SubagentStart, SubagentStop, PreCompact, PostCompact, Notification, ConfigChange, Stop, SessionEnd,
	}
}

// Decides reports whether a hook can refuse at this event.
func (n Name) Decides() bool {
	return slices.Contains([]Name{PromptSubmit, PreTool, PermissionRequest, Stop}, n)
}

func (n Name) isOfResult() bool { return n == PostTool || n == PostToolFailure }

func (n Name) isOfCall() bool {
	return slices.Contains([]Name{PreTool, PermissionRequest, PostTool, PostToolFailure}, n)
}

// kinds lists what [Event.Kind] can be, unless that is an agent's name.
func (n Name) kinds() []string {
	switch n {
	case SessionStart:
		return []string{"startup", "resume", "new", "cd", "compact"}
	case PreCompact, PostCompact:
		return []string{"auto", "manual"}
	case Notification:
		return []string{"approval_waiting", "question_waiting", "turn_finished", "idle"}
	case ConfigChange:
		return []string{"user", "project", "local"}
	case SessionEnd:
		return []string{"exit", "cd"}
	}
	return nil
}

// Session is the part of an event that says where it happened.
type Session struct {
	SessionID      string `json:"session_id"`
	PromptID       string `json:"prompt_id"`
	Workspace      string `json:"workspace"`
	Cwd            string `json:"cwd"`
	TranscriptPath string `json:"transcript_path"`
	PermissionMode string `json:"permission_mode"`
}

// An Event is what a hook is given. Its text is masked.
type Event struct {
	Name Name `json:"event"`
	Session
	Agent string `json:"agent"`

	Tool     string          `json:"tool,omitempty"`
	CallID   string          `json:"call_id,omitempty"`
	Args     json.RawMessage `json:"args,omitempty"`
	Detail   string          `json:"detail,omitempty"`
	ExitCode *int            `json:"exit_code,omitempty"`
	// Result is a tool's output, or an agent's answer.
	Result string `json:"result,omitempty"`
	Prompt string `json:"prompt,omitempty"`
	// Kind is what match looks at in an event with no tool: how a session started
	// or ended, what set off a compaction, a notification's subject, a sub-agent's name,
	// the scope of a settings file.
	Kind    string `json:"kind,omitempty"`
	Message string `json:"message,omitempty"`
	// Continued counts how often stop hooks have sent the agent back in this turn.
	Continued int `json:"continued,omitempty"`

	// Written, if set, is what a program or a service is sent in the event's place.
	Written []byte `json:"-"`

	effect permission.Effect
}

func (e Event) encode() ([]byte, error) {
	if e.Written != nil {
		return e.Written, nil
	}
	return json.MarshalWithOption(e, json.DisableHTMLEscape())
}

// A Handler is what a hook runs. It returns soon after ctx ends.
type Handler interface {
	Handle(ctx context.Context, event Event) (Reply, error)
}

// HandlerFunc makes a function a [Handler].
type HandlerFunc func(ctx context.Context, event Event) (Reply, error)

// Handle calls f.
func (f HandlerFunc) Handle(ctx context.Context, event Event) (Reply, error) { return f(ctx, event) }
