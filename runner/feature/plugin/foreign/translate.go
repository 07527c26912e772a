package foreign

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// compileMatcher reads names parted by "|", or else a regular expression.
func compileMatcher(matcher string) (*regexp.Regexp, error) {
	pattern := strings.TrimSpace(matcher)
	if pattern == "*" {
		pattern = ""
	} else if pattern != "" && !strings.ContainsAny(pattern, `\.+*?()[]{}^$`) {
		pattern = "^(" + strings.NewReplacer(",", "|", " ", "").Replace(pattern) + ")$"
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("the matcher %.100q is not a regular expression that Blitz reads: %w", matcher, err)
	}
	return compiled, nil
}

// Translator returns the [hook.Hook.Translate] of a hook that was written for the agent.
func (a *Agent) Translator(matcher string) (func(hook.Handler) hook.Handler, error) {
	pattern, err := compileMatcher(matcher)
	return func(script hook.Handler) hook.Handler { return translator{a, pattern, script} }, err
}

type translator struct {
	agent   *Agent
	matcher *regexp.Regexp
	script  hook.Handler
}

func (t translator) matches(subject string) bool {
	// Each of these tools has had two names.
	aliases := map[string]string{"Task": "Agent", "grep_search": "search_file_content"}
	return subject == "" || t.matcher.MatchString(subject) || aliases[subject] != "" && t.matcher.MatchString(aliases[subject])
}

// Handle runs the script for each input. One refusal is enough, and it takes all to allow.
func (t translator) Handle(ctx context.Context, event hook.Event) (all hook.Reply, failure error) {
	inputs := t.agent.inputs(event)
	allowed := 0
	for _, in := range inputs {
		if !t.matches(in.subject) {
			continue
		}
		var err error
		if event.Written, err = json.MarshalWithOption(in, json.DisableHTMLEscape()); err != nil {
			return all, err
		}
		reply, err := t.script.Handle(ctx, event)
		failure = cmp.Or(failure, err)
		if ctx.Err() != nil {
			return all, cmp.Or(failure, ctx.Err())
		} else if err != nil {
			continue // It may yet refuse the next.
		}
		switch reply = t.agent.understand(event, reply); reply.Decision {
		case permission.Deny:
			return reply, nil
		case permission.Ask:
			all.Decision = permission.Ask
		case permission.Allow:
			allowed++
			if allowed == len(inputs) {
				all.Decision = permission.Allow
			}
		}
		all.Reason, all.Context, all.Message = join(all.Reason, reply.Reason), join(all.Context, reply.Context), join(all.Message, reply.Message)
		all.UpdatedArgs = reply.UpdatedArgs
		all.UpdatedOutput = cmp.Or(reply.UpdatedOutput, all.UpdatedOutput)
	}
	return all, failure
}

func join(a, b string) string { return strings.TrimSpace(a + "\n" + b) }

// An output holds the parts of a reply that mean something else to Blitz, or nothing.
type output struct {
	Continue   *bool  `json:"continue"`
	StopReason string `json:"stopReason"`
	Specific   struct {
		Context   string          `json:"additionalContext"`
		ToolInput json.RawMessage `json:"tool_input"`
		Output    json.RawMessage `json:"updatedToolOutput"`
		MCPOutput json.RawMessage `json:"updatedMCPToolOutput"`
		Decision  struct {
			Behavior     string          `json:"behavior"`
			Message      string          `json:"message"`
			UpdatedInput json.RawMessage `json:"updatedInput"`
		} `json:"decision"`
	} `json:"hookSpecificOutput"`
}

// understand gives a reply the meaning that it has to the agent.
func (a *Agent) understand(event hook.Event, reply hook.Reply) hook.Reply {
	var out output
	if json.Unmarshal(reply.Written, &out) == nil {
		reply.Context = out.Specific.Context
	} else if a.isGemini() { // It shows plain text to the user.
		reply.Context, reply.Message = "", cmp.Or(reply.Message, reply.Context)
	}
	// To Gemini CLI, allow only means no objection.
	if a.isGemini() && reply.Decision == permission.Allow {
		reply.Decision = ""
	}
	if answer := out.Specific.Decision; answer.Behavior == "allow" || answer.Behavior == "deny" {
		reply.Decision = permission.Outcome(answer.Behavior)
		reply.Reason = answer.Message
		reply.UpdatedArgs = answer.UpdatedInput
	}
	stops := out.Continue != nil && !*out.Continue
	if stops {
		reply.Decision, reply.Reason = permission.Deny, cmp.Or(out.StopReason, reply.Reason)
	}
	refuses := reply.Decision == permission.Deny
	reply.Continue = false
	switch event.Name {
	case hook.PreTool, hook.PermissionRequest:
		if len(out.Specific.ToolInput) > 0 {
			reply.UpdatedArgs = out.Specific.ToolInput
		}
		return a.restoreArguments(event, reply)
	case hook.PromptSubmit:
	case hook.Stop, hook.SubagentStop:
		// Here, "continue": false lets the agent stop, whatever else the reply says.
		if stops {
			reply.Decision = ""
		}
	case hook.PostTool, hook.PostToolFailure:
		// Gemini CLI withholds the result. Claude Code adds the reason to it.
		if refuses && !a.isGemini() {
			reply.Decision, reply.Context = "", join(reply.Reason, reply.Context)
		}
		// A hook replaces a result to hide something in it, so even a misshapen one is used.
		if instead := cmp.Or(string(out.Specific.Output), string(out.Specific.MCPOutput)); instead != "" && instead != "null" {
			reply.UpdatedOutput = new(vocabulary.OutputOf(a.tools[event.Tool].Name, []byte(instead)))
		}
	default:
		reply.Decision = ""
		if refuses {
			reply.Message = join(reply.Message, reply.Reason)
		}
	}
	reply.UpdatedArgs = nil
	return reply
}

// restoreArguments lays the arguments that a hook has changed over the call's own.
func (a *Agent) restoreArguments(event hook.Event, reply hook.Reply) hook.Reply {
	var changed vocabulary.Arguments
	if json.Unmarshal(reply.UpdatedArgs, &changed) != nil || len(changed) == 0 || reply.Decision == permission.Deny {
		reply.UpdatedArgs = nil
		return reply
	}
	if event.Tool == "apply_patch" {
		return hook.Reply{Decision: permission.Deny, Reason: "it would change the edit, which cannot be done to a patch; use write_file"}
	}
	if editsOf(event.Tool, a.parseArguments(event)) != nil {
		return hook.Reply{Decision: permission.Deny, Reason: "it would change the edit, which cannot be done to a list of edits; make each in a call of its own"}
	}
	theirs := a.tools[event.Tool]
	shown := theirs.Input(a.parseArguments(event), event.Cwd)
	updated := maps.Clone(shown)
	maps.Copy(updated, changed)
	reply.UpdatedArgs = nil
	if !updated.Equal(shown) {
		reply.UpdatedArgs = theirs.Restore(updated).JSON()
	}
	return reply
}
