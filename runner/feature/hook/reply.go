package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/permission"
)

// maxReplyBytes bounds what is read of a hook's output.
const maxReplyBytes = 4 << 20

// A Reply is a hook's answer. The zero value has no say.
type Reply struct {
	// Decision is Allow, Ask, Deny or empty.
	Decision permission.Outcome
	Reason   string
	// UpdatedArgs replace a call's arguments.
	UpdatedArgs json.RawMessage
	// UpdatedOutput, unless nil, replaces a call's result.
	UpdatedOutput *string
	// Context is for the agent, and Message for the user.
	Context, Message string
	// Continue keeps an agent going that has given its answer.
	Continue bool
	// Written is the output of a program or a service that it was read from.
	Written []byte

	// failed marks the refusal of a hook that fails closed.
	failed bool
}

type written struct {
	Decision    string          `json:"decision"`
	Reason      string          `json:"reason"`
	UpdatedArgs json.RawMessage `json:"updated_args"`
	Output      *string         `json:"updated_output"`
	Context     string          `json:"additional_context"`
	Message     string          `json:"system_message"`
	Continue    bool            `json:"continue"`

	// A script that was written for Claude Code must not refuse in vain.
	ClaudeMessage string `json:"systemMessage"`
	Claude        struct {
		Decision    string          `json:"permissionDecision"`
		Reason      string          `json:"permissionDecisionReason"`
		UpdatedArgs json.RawMessage `json:"updatedInput"`
		Context     string          `json:"additionalContext"`
	} `json:"hookSpecificOutput"`
}

// ParseReply reads what a hook wrote: a JSON object, alone or on the last line,
// or else plain text, which is context at the start of a session or a prompt.
func ParseReply(event Name, output []byte) (Reply, error) {
	output = bytes.TrimSpace(bytes.TrimPrefix(output, []byte("\uFEFF")))
	var plain Reply
	if event == SessionStart || event == PromptSubmit {
		plain.Context = strings.ToValidUTF8(string(output), "\ufffd")
	}
	object := output
	if !json.Valid(object) {
		object = bytes.TrimSpace(output[bytes.LastIndexByte(output, '\n')+1:])
	}
	if !bytes.HasPrefix(object, []byte("{")) || !json.Valid(object) {
		// A refusal with a slip in it must not pass for silence.
		refuses := event.Decides() && (bytes.HasPrefix(output, []byte("{")) || bytes.Contains(output, []byte(`"decision"`)))
		replaces := event.isOfResult() && bytes.HasPrefix(output, []byte("{")) && bytes.Contains(output, []byte(`"updated_output"`))
		if refuses || replaces {
			return Reply{}, fmt.Errorf("its reply is not one JSON object: %.200q", output)
		}
		return plain, nil
	}
	var w written
	var keys map[string]json.RawMessage
	if err := cmp.Or(json.Unmarshal(object, &keys), json.Unmarshal(object, &w)); err != nil {
		return Reply{}, fmt.Errorf("a field of its reply has the wrong type: %.200q", object)
	}
	reply, err := w.reply()
	// An object that says nothing to Blitz is data, like any other text.
	if reply.Decision == "" && reply.Context+reply.Message == "" && len(keys) > 0 && keys["continue"] == nil && keys["decision"] == nil && keys["additional_context"] == nil {
		reply.Context = plain.Context
	}
	return reply, err
}

func (w *written) reply() (Reply, error) {
	reply := Reply{
		Reason: cmp.Or(w.Reason, w.Claude.Reason), Continue: w.Continue, UpdatedOutput: w.Output,
		Context: cmp.Or(w.Context, w.Claude.Context), Message: cmp.Or(w.Message, w.ClaudeMessage),
	}
	switch decision := strings.ToLower(strings.TrimSpace(cmp.Or(w.Claude.Decision, w.Decision))); decision {
	case "":
	case "allow", "approve":
		reply.Decision = permission.Allow
	case "ask":
		reply.Decision = permission.Ask
	case "deny", "block":
		reply.Decision = permission.Deny
	default:
		return Reply{}, fmt.Errorf("its decision %.40q is not allow, ask, deny or block", decision)
	}
	for _, args := range []json.RawMessage{w.Claude.UpdatedArgs, w.UpdatedArgs} {
		if len(args) == 0 || string(args) == "null" {
			continue
		}
		var compact bytes.Buffer
		if args[0] != '{' || json.Compact(&compact, args) != nil {
			return Reply{}, errors.New("its updated_args is not an object")
		}
		reply.UpdatedArgs = compact.Bytes()
	}
	return reply, nil
}

func replyIn(output *prose.Head, event Name) (Reply, error) {
	if output.Over && (event.Decides() || event == SessionStart) {
		return Reply{}, fmt.Errorf("its reply is larger than %d MiB", maxReplyBytes>>20)
	}
	reply, err := ParseReply(event, output.Kept)
	reply.Written = output.Kept
	return reply, err
}
