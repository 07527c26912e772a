package claude

import (
	"cmp"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// A speaker is an agent, and the message that it is in the middle of.
type speaker struct {
	parent *string
	// id is "" between messages.
	id, model string
	usage     tokens
	// settled says that the model has finished the message.
	settled bool
	// streaming and inText say what the stream events have opened.
	streaming, inText bool
	delta             *template
	blocks            int
	called            bool

	lastCall  *streamio.ToolCall
	questions []*streamio.Question
}

type messageLine struct {
	head
	Parent  *string `json:"parent_tool_use_id"`
	Message message `json:"message"`
	Replay  bool    `json:"isReplay,omitempty"`
	// Outcome is a call's result as an object.
	Outcome json.RawMessage `json:"tool_use_result,omitempty"`
}

type message struct {
	ID      string  `json:"id,omitempty"`
	Type    string  `json:"type,omitempty"`
	Role    string  `json:"role"`
	Model   string  `json:"model,omitempty"`
	Content []block `json:"content"`
	Usage   *tokens `json:"usage,omitempty"`
}

type block struct {
	Type string  `json:"type"`
	Text *string `json:"text,omitempty"`

	Thinking  *string `json:"thinking,omitempty"`
	Signature *string `json:"signature,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string `json:"tool_use_id,omitempty"`
	Content   string `json:"content,omitempty"`
	IsError   *bool  `json:"is_error,omitempty"`
}

// A streamEvent is one of Anthropic's API.
type streamEvent struct {
	Type    string   `json:"type"`
	Index   *int     `json:"index,omitempty"`
	Message *message `json:"message,omitempty"`
	Block   *block   `json:"content_block,omitempty"`
	Delta   *delta   `json:"delta,omitempty"`
	Usage   *tokens  `json:"usage,omitempty"`
}

type delta struct {
	Type       string `json:"type,omitempty"`
	Text       string `json:"text,omitempty"`
	Thinking   string `json:"thinking,omitempty"`
	JSON       string `json:"partial_json,omitempty"`
	StopReason string `json:"stop_reason,omitempty"`
}

type streamLine struct {
	head
	Parent *string     `json:"parent_tool_use_id"`
	Event  streamEvent `json:"event"`
}

func (c *Conn) speaker(parent string) *speaker {
	s := c.speakers[parent]
	if s == nil {
		s = (&speaker{})
		if parent != "" {
			s.parent = &parent
		}
		c.speakers[parent] = s
	}
	return s
}

func (c *Conn) stream(s *speaker, event streamEvent) {
	c.emit(&streamLine{c.head("stream_event", ""), s.parent, event})
}

func (c *Conn) message(s *speaker, content ...block) message {
	if s.id == "" {
		s.id = "msg_" + strings.ReplaceAll(newUUID(), "-", "")
	}
	return message{s.id, "message", "assistant", shownModel(cmp.Or(s.model, c.model)), append([]block{}, content...), &s.usage}
}

func (c *Conn) say(s *speaker, content block) {
	line := &messageLine{head: c.head("assistant", ""), Parent: s.parent, Message: c.message(s, content)}
	c.keepMessage(line)
	c.emit(line)
}

func (c *Conn) startBlock(s *speaker, content block) {
	if !s.streaming {
		s.streaming = true
		c.stream(s, streamEvent{Type: "message_start", Message: new(c.message(s))})
	}
	c.stream(s, streamEvent{Type: "content_block_start", Index: &s.blocks, Block: &content})
}

func (c *Conn) endBlock(s *speaker) {
	c.stream(s, streamEvent{Type: "content_block_stop", Index: &s.blocks})
	s.blocks++
	s.inText = false
}

// endMessage closes the stream events. A later call of the same reply is a
// message of its own, whose tokens have been counted.
func (c *Conn) endMessage(s *speaker) {
	if s.inText {
		c.endBlock(s)
	}
	if s.streaming {
		reason := "end_turn"
		if s.called {
			reason = "tool_use"
		}
		c.stream(s, streamEvent{Type: "message_delta", Delta: &delta{StopReason: reason}, Usage: &s.usage})
		c.stream(s, streamEvent{Type: "message_stop"})
	}
	*s = speaker{parent: s.parent, model: s.model, lastCall: s.lastCall, questions: s.questions}
}

// step takes in the end of a model call, which comes between a reply's deltas
// and its whole text.
func (c *Conn) step(usage *streamio.Usage) {
	if usage.Purpose != "" {
		return
	}
	s := c.speaker(usage.ParentID)
	if s.settled {
		c.endMessage(s)
	}
	s.settled = true
	s.model = usage.Model
	s.usage = tokensOf(usage.Tokens)
}

func (c *Conn) text(text *streamio.Text) {
	s := c.speaker(text.ParentID)
	if text.Cut {
		c.endMessage(s)
		return
	}
	if text.Partial && s.settled && !s.inText && s.blocks > 0 {
		c.endMessage(s)
	}
	// A text that came with no deltas is streamed as one.
	if c.launch.Partial && (text.Partial || !s.inText) {
		if !s.inText {
			c.startBlock(s, block{Type: "text", Text: new("")})
			event := streamEvent{Type: "content_block_delta", Index: &s.blocks, Delta: &delta{Type: "text_delta", Text: gap}}
			s.inText = true
			s.delta = newTemplate(&streamLine{head{"stream_event", "", c.start.SessionID, gap}, s.parent, event})
		}
		for piece := range pieces(text.Text) {
			c.out.fill(s.delta, piece)
		}
	}
	if text.Partial {
		return
	}
	for piece := range pieces(text.Text) {
		c.say(s, block{Type: "text", Text: &piece})
	}
	if s.inText {
		c.endBlock(s)
	}
}

// thought writes a thinking block. Its signature is empty: only Blitz sends reasoning back.
func (c *Conn) thought(thought *streamio.Thought) {
	s := c.speaker(thought.ParentID)
	if s.settled {
		c.endMessage(s)
	}
	text := clip(thought.Text, room)
	if c.launch.Partial {
		if s.inText {
			c.endBlock(s)
		}
		c.startBlock(s, block{Type: "thinking", Thinking: new(""), Signature: new("")})
		c.stream(s, streamEvent{Type: "content_block_delta", Index: &s.blocks, Delta: &delta{Type: "thinking_delta", Thinking: text}})
		defer c.endBlock(s)
	}
	c.say(s, block{Type: "thinking", Thinking: &text, Signature: new("")})
}

// An openCall is one that has no result yet, as Claude Code has it.
type openCall struct {
	name  string
	input vocabulary.Arguments
}

// denial is the sentence that clients look for in the result of a call that was denied.
func (call openCall) denial() string {
	what := call.name
	if call.name == "Bash" {
		what += " with command " + clip(call.input.Text("command"), brief)
	}
	return "Permission to use " + what + " has been denied."
}

// outcome returns a result as an object, or nil if that would not fit beside its text.
func (c *Conn) outcome(result *streamio.ToolResult, failed bool) json.RawMessage {
	call := c.calls[result.ID]
	delete(c.calls, result.ID)
	outcome := encode(vocabulary.Outcome{Tool: call.name, Input: call.input, Output: result.Output, Diff: result.Diff}.Structured())
	if failed {
		outcome = encode("Error: " + result.Output)
	}
	if len(outcome)+len(encode(result.Output)) > room {
		return nil
	}
	return outcome
}

func (c *Conn) toolCall(call *streamio.ToolCall) {
	s := c.speaker(call.ParentID)
	s.lastCall = call
	s.questions = nil
	s.called = true
	c.callBegins(&call.Header)
	name, input := c.call(call.Name, call.Args)
	c.calls[call.ID] = openCall{name, input}
	use := block{Type: "tool_use", ID: call.ID, Name: name, Input: clipInput(input, room)}
	if !c.launch.Partial {
		c.say(s, use)
		return
	}
	if s.inText {
		c.endBlock(s)
	}
	c.startBlock(s, block{Type: use.Type, ID: use.ID, Name: use.Name, Input: []byte("{}")})
	for piece := range pieces(string(use.Input)) {
		c.stream(s, streamEvent{Type: "content_block_delta", Index: &s.blocks, Delta: &delta{Type: "input_json_delta", JSON: piece}})
	}
	c.say(s, use)
	c.endBlock(s)
}

func (c *Conn) toolResult(result *streamio.ToolResult) {
	if subAgent := c.speakers[result.ID]; subAgent != nil && subAgent.settled {
		c.endMessage(subAgent)
	}
	s := c.speaker(result.ParentID)
	c.endMessage(s)
	c.callEnds(&result.Header)
	failed := result.IsError || result.ExitCode != nil && *result.ExitCode != 0
	output := result.Output
	if result.Denied {
		output = c.calls[result.ID].denial() + "\n" + output
	}
	content := block{Type: "tool_result", ToolUseID: result.ID, Content: clip(output, room), IsError: &failed}
	line := &messageLine{head: c.head("user", ""), Parent: s.parent, Message: message{Role: "user", Content: []block{content}}, Outcome: c.outcome(result, failed)}
	c.keepMessage(line)
	c.emit(line)
}

func (c *Conn) replay(prompt *streamio.User) {
	c.mu.Lock()
	defer c.mu.Unlock()
	line := &messageLine{head: c.head("user", ""), Replay: true, Message: message{Role: "user", Content: []block{{Type: "text", Text: new(clip(prompt.Text, room))}}}}
	line.UUID = prompt.ID
	c.emit(line)
}
