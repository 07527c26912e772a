package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

var errGone = errors.New("the client's input has ended")

// A request is one to the client.
type request struct {
	Subtype   string `json:"subtype"`
	ToolUseID string `json:"tool_use_id,omitempty"`
	// Input is a call's, or a hook's.
	Input json.RawMessage `json:"input,omitempty"`

	ToolName string `json:"tool_name,omitempty"`
	Reason   string `json:"decision_reason,omitempty"`
	AgentID  string `json:"agent_id,omitempty"`

	Suggestions []permissionUpdate `json:"permission_suggestions,omitempty"`

	CallbackID string          `json:"callback_id,omitempty"`
	ServerName string          `json:"server_name,omitempty"`
	Message    json.RawMessage `json:"message,omitempty"`
}

// send writes a request. then is called as its response is read, so what it
// does comes before the lines behind that, and before the end of input.
func (c *Conn) send(r any, then func(reply []byte, err error)) (id string, err error) {
	id = c.replies.add(func(r *response) {
		if r.Subtype == "success" {
			then(r.Response, nil)
		} else {
			then(nil, fmt.Errorf("the client failed: %s", clip(r.Error, brief)))
		}
	})
	if err = c.out.write(controlLine{Type: "control_request", RequestID: id, Request: r}); err != nil {
		c.replies.drop(id)
	}
	return id, err
}

// withdraw cancels a request, if it still waits.
func (c *Conn) withdraw(id string) {
	if c.replies.drop(id) != nil {
		_ = c.out.write(controlLine{Type: "control_cancel_request", RequestID: id}) // The next event finds a failure.
	}
}

// exchange waits for the reply to a request.
func (c *Conn) exchange(ctx context.Context, r any) (reply []byte, err error) {
	type outcome struct {
		reply []byte
		err   error
	}
	done := make(chan outcome, 1)
	select {
	case <-c.inputEnded:
		return nil, errGone
	default:
	}
	id, err := c.send(r, func(reply []byte, err error) { done <- outcome{reply, err} })
	if err != nil {
		return nil, err
	}
	defer c.withdraw(id)
	select {
	case o := <-done:
		return o.reply, o.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-c.inputEnded:
	}
	if len(done) == 0 {
		return nil, errGone
	}
	o := <-done
	return o.reply, o.err
}

// CallHook gives a hook its input, and returns its output. With unasked, the
// client could not be reached or the input did not fit.
func (c *Conn) CallHook(ctx context.Context, h Hook, callID string, input []byte) (output []byte, unasked bool, err error) {
	input = c.reshape(h, input)
	if input == nil {
		return []byte("{}"), false, nil
	}
	output, err = c.exchange(ctx, &request{Subtype: "hook_callback", CallbackID: h.CallbackID, ToolUseID: callID, Input: input})
	var reply struct{ Continue *bool }
	if callID != "" && json.Unmarshal(output, &reply) == nil && reply.Continue != nil && !*reply.Continue {
		c.interrupt()
	}
	return output, errors.Is(err, errGone) || errors.Is(err, errTooLong), err
}

// CallServer gives a JSON-RPC message to an MCP server inside the client, and
// returns its response.
func (c *Conn) CallServer(ctx context.Context, name string, message []byte) ([]byte, error) {
	reply, err := c.exchange(ctx, &request{Subtype: "mcp_message", ServerName: name, Message: message})
	return vocabulary.Parse(reply)["mcp_response"], err
}

// A verdict is the reply to can_use_tool.
type verdict struct {
	Behavior, Message  string
	UpdatedInput       vocabulary.Arguments
	UpdatedPermissions []permissionUpdate
	Interrupt          bool

	// decision says for how long an approval holds.
	decision streamio.Decision
}

type permissionUpdate struct {
	Type        string           `json:"type"`
	Behavior    string           `json:"behavior,omitempty"`
	Mode        string           `json:"mode,omitempty"`
	Rules       []permissionRule `json:"rules,omitempty"`
	Destination string           `json:"destination"`
}

// canUseTool asks for the requests with these ids. All that is not a clear yes is a no.
func (c *Conn) canUseTool(r *request, ids []string, then func(v *verdict, allowed bool)) {
	r.Subtype = "can_use_tool"
	decide := func(reply []byte, err error) {
		v := &verdict{}
		if err == nil && json.Unmarshal(reply, v) != nil {
			err = errors.New("the client's reply cannot be read")
		}
		if err != nil {
			v = &verdict{Message: err.Error()}
		}
		if v.Behavior != "allow" {
			if v.Interrupt {
				c.interrupt()
			}
			then(v, false)
			return
		}
		v.decision = takeSuggested(v, r.Suggestions)
		c.update(v.UpdatedPermissions, func(err error) {
			if err != nil {
				v.Message = "the permissions that came with the approval cannot be applied: " + err.Error()
			}
			then(v, err == nil)
		})
	}
	sent, err := c.send(r, decide)
	if err != nil {
		decide(nil, fmt.Errorf("the call cannot be shown for approval: %w", err))
	}
	for _, id := range ids {
		c.requests[id] = sent
	}
}

// update applies changes to the permissions, for this run, one after another.
func (c *Conn) update(updates []permissionUpdate, then func(error)) {
	if len(updates) == 0 {
		then(nil)
		return
	}
	next := func(result *streamio.CommandResult) {
		if result.IsError {
			then(errors.New(result.Text))
		} else {
			c.update(updates[1:], then)
		}
	}
	switch u := updates[0]; u.Type {
	case "setMode":
		if err := c.launch.Settings.CheckMode(u.Mode); err != nil {
			then(err)
			return
		}
		c.command("mode", ownMode(u.Mode), next)
	case "addRules":
		var rules []string
		for _, rule := range u.Rules {
			rules = append(rules, OwnRule(strings.TrimSuffix(rule.ToolName+"("+rule.RuleContent+")", "()")))
		}
		c.command("permissions", u.Behavior+" "+strings.Join(rules, ","), next)
	default:
		then(fmt.Errorf("Blitz does not support %.40q; use addRules or setMode", u.Type))
	}
}

func (c *Conn) askApproval(asked *streamio.ApprovalRequest) {
	tool := c.tools[asked.Tool]
	name, shown := c.call(asked.Tool, asked.Args)
	r := &request{ToolName: name, ToolUseID: asked.CallID, Input: shown.JSON(), Reason: clip(asked.Reason, brief), AgentID: asked.ParentID}
	r.Suggestions = c.suggestions(asked)
	c.canUseTool(r, []string{asked.ID}, func(v *verdict, allowed bool) {
		answer := &streamio.Approval{ID: asked.ID, Decision: streamio.Deny, Reason: v.Message}
		if allowed {
			answer.Decision = v.decision
			answer.Reason = ""
		}
		// Clients send the input back even if they have not changed it.
		if allowed && len(v.UpdatedInput) > 0 && !v.UpdatedInput.Equal(shown) {
			answer.Args = tool.Restore(v.UpdatedInput).JSON()
		}
		c.session.Send(answer)
	})
}

// askQuestion waits for all the questions of a call, and puts them together.
func (c *Conn) askQuestion(question *streamio.Question) {
	s := c.speaker(question.ParentID)
	call := cmp.Or(s.lastCall, &streamio.ToolCall{})
	name, input := c.call(call.Name, call.Args)
	if name == "ExitPlanMode" {
		c.askAboutPlan(question, &request{ToolName: name, ToolUseID: call.ID, Input: input.JSON()})
		return
	}
	s.questions = append(s.questions, question)
	if name == "AskUserQuestion" && len(s.questions) < len(input.Questions()) {
		return
	}
	questions := s.questions
	shown := vocabulary.Arguments{}
	s.questions = nil
	var ids []string
	var list []vocabulary.Question
	for _, q := range questions {
		ids = append(ids, q.ID)
		list = append(list, vocabulary.NewQuestion(q.Question, q.Options, q.MultiSelect))
	}
	shown.Set("questions", list)
	c.canUseTool(&request{ToolName: "AskUserQuestion", ToolUseID: call.ID, Input: shown.JSON(), AgentID: question.ParentID}, ids, func(v *verdict, allowed bool) {
		var answers map[string]streamio.Strings
		if allowed {
			_ = json.Unmarshal(v.UpdatedInput["answers"], &answers) // Then there are none.
		}
		for _, q := range questions {
			answer := answers[q.Question]
			if answer == nil && name == "AskUserQuestion" {
				answer = []string{strings.TrimSpace("(The user gave no answer.) " + v.Message)}
			} else if answer == nil {
				answer = []string{"decline"} // It is an MCP server's question.
			}
			c.session.Send(&streamio.Answer{ID: q.ID, Answer: answer})
		}
	})
}

func (c *Conn) askAboutPlan(question *streamio.Question, r *request) {
	c.canUseTool(r, []string{question.ID}, func(v *verdict, allowed bool) {
		answer := "No. " + v.Message
		if allowed {
			answer = question.Options[0]
		}
		c.session.Send(&streamio.Answer{ID: question.ID, Answer: []string{answer}})
	})
}
