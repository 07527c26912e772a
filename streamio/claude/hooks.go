package claude

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"sync"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// A Hook is a function of the client's, to be called with [Conn.CallHook].
type Hook struct {
	Event, Matcher, CallbackID string
	Timeout                    time.Duration
	FailClosed                 bool
}

const (
	// eventsOfConn are those whose hooks the Conn calls itself.
	eventsOfConn = "StopFailure Interrupt PermissionDenied PreModelSwitch PostModelSwitch Elicitation ElicitationResult"
	// eventsNeverCalled have no moment in Blitz, or one at which a hook could refuse nothing.
	eventsNeverCalled = "Setup TeammateIdle TaskCreated TaskCompleted ConfigChange WorktreeCreate WorktreeRemove InstructionsLoaded " +
		"CwdChanged FileChanged DirectoryAdded MessageDisplay"

	hookTimeout = time.Minute
)

// NeverCalled reports whether the hook's event is known, and never comes.
func (h Hook) NeverCalled() bool { return isAmong(h.Event, eventsNeverCalled) }

// Moments returns the events at which the session is to call the hook, and the
// matcher that the session applies.
func (h Hook) Moments() (events []string, matcher string) {
	switch {
	case h.NeverCalled(), isAmong(h.Event, eventsOfConn):
		return nil, ""
	case h.Event == "PostToolBatch":
		return []string{"PostToolUse", "PostToolUseFailure"}, ""
	case h.Event == "UserPromptExpansion":
		return []string{"UserPromptSubmit"}, ""
	case h.Event == "PreSkillShellCommand":
		return []string{"PreToolUse"}, "Bash"
	}
	return []string{h.Event}, h.Matcher
}

// matches errs towards calling the hook.
func (h Hook) matches(subject string) bool {
	matched, err := regexp.MatchString(h.Matcher, subject)
	return matched || err != nil || subject == ""
}

// hookState is what the hooks' inputs need and the session's events do not repeat.
type hookState struct {
	// TranscriptPath is for the hooks that the Conn calls itself. Set it before [Conn.Attach].
	TranscriptPath string
	// typed holds the prompts that may be commands, by their ids.
	typed sync.Map
	// replied says that a model has replied in this turn. Conn.mu guards it.
	replied bool
}

func (c *Conn) hooksOf(event string) (hooks []Hook) {
	for _, h := range c.launch.Hooks {
		if h.Event == event {
			hooks = append(hooks, h)
		}
	}
	return hooks
}

// hookInput completes the input of an event of the Conn's own. It needs mu.
func (c *Conn) hookInput(event string, own object) []byte {
	input := object{
		"hook_event_name": event, "session_id": c.start.SessionID, "transcript_path": c.TranscriptPath,
		"cwd": c.start.Cwd, "permission_mode": vocabulary.Mode(c.mode),
	}
	maps.Copy(input, own)
	text, _ := json.Marshal(input) // It holds text, and JSON that was read.
	return text
}

// tell calls the hooks of an event that only observes, and does not wait for them. It needs mu.
func (c *Conn) tell(event, subject string, own object) {
	for _, h := range c.hooksOf(event) {
		if h.matches(subject) {
			r := &request{Subtype: "hook_callback", CallbackID: h.CallbackID, Input: c.hookInput(event, own)}
			_, _ = c.send(r, func([]byte, error) {}) // The next event finds a failure.
		}
	}
}

// tellHooks tells the observers of one of the session's events. It needs mu.
func (c *Conn) tellHooks(event streamio.Event) {
	if len(c.launch.Hooks) == 0 {
		return
	}
	switch event := event.(type) {
	case *streamio.Usage:
		c.replied = c.replied || event.Purpose == ""
	case *streamio.ToolResult:
		if call := c.calls[event.ID]; event.Denied {
			c.tell("PermissionDenied", call.name, object{"tool_name": call.name, "tool_input": clipInput(call.input, brief), "tool_use_id": event.ID, "reason": clip(event.Output, brief)})
		}
	case *streamio.CommandResult:
		if to := vocabulary.Parse(event.Data).Text("model"); event.Name == "model" && to != "" && to != c.model {
			c.tell("PostModelSwitch", shownModel(to), modelSwitch(c.model, to))
		}
	case *streamio.Result:
		c.typed.Delete(event.ID)
		c.replied = false
		if event.Status == streamio.Interrupted {
			c.tell("Interrupt", "", object{"source": "user", "reason": "stop", "via": "client"})
		} else if event.Status == streamio.Failed {
			c.tell("StopFailure", "", object{"error": "unknown", "error_details": clip(event.Error, brief)})
		}
	}
}

func modelSwitch(from, to string) object {
	return object{"from_model": shownModel(from), "to_model": shownModel(to), "requested_model": to, "source": "sdk"}
}

// ifSwitchAllowed calls then, with an error if a hook refuses the change of model.
func (c *Conn) ifSwitchAllowed(model string, then func(error)) {
	hooks := c.hooksOf("PreModelSwitch")
	if hooks == nil {
		then(nil)
		return
	}
	// The replies come through the goroutine that called.
	go func() {
		c.mu.Lock()
		input := c.hookInput("PreModelSwitch", modelSwitch(c.model, model))
		c.mu.Unlock()
		for _, h := range hooks {
			if !h.matches(shownModel(model)) {
				continue
			}
			if _, err := c.consult(context.Background(), h, input); err != nil {
				then(err)
				return
			}
		}
		then(nil)
	}()
}

// consult returns the hookSpecificOutput of a hook's reply, or an error if the hook refuses.
func (c *Conn) consult(ctx context.Context, h Hook, input []byte) (specific vocabulary.Arguments, err error) {
	ctx, stop := context.WithTimeout(ctx, cmp.Or(h.Timeout, hookTimeout))
	defer stop()
	output, unasked, err := c.CallHook(ctx, h, "", input)
	if err != nil && (unasked || h.FailClosed) {
		return nil, fmt.Errorf("the %s hook failed: %w", h.Event, err)
	}
	reply := vocabulary.Parse(output)
	specific = vocabulary.Parse(reply["hookSpecificOutput"])
	// There is nobody to put an ask to.
	if isAmong(specific.Text("permissionDecision"), "deny ask") || reply.Text("decision") == "block" || string(reply["continue"]) == "false" {
		return nil, fmt.Errorf("the %s hook refused it: %s", h.Event, cmp.Or(specific.Text("permissionDecisionReason"), reply.Text("reason"), reply.Text("stopReason")))
	}
	return specific, nil
}
