// Package claude speaks the headless dialect of Claude Code, so that its SDKs
// and the scripts that were written for it can drive Blitz.
//
// It only translates: flags to a [Launch], lines to inputs, and events to lines.
// Every prompt gets one result and every control request one response. No line
// is longer than [MaxLine]. What cannot be honoured is refused if ignoring it
// could allow more, and otherwise warned of.
package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// A Session takes inputs. Neither method may block.
type Session interface {
	Send(streamio.Input)
	CloseInput()
}

// A Conn is the exchange with one client. It is the [streamio.Sink] of its session.
type Conn struct {
	launch  *Launch
	out     *writer
	session Session

	// lines come from the client; held is one that was read and not yet served.
	lines chan *clientLine
	held  *clientLine
	// greeting is the id of the initialize request, and greeted what it held.
	greeting string
	greeted  vocabulary.Arguments
	// applied has the fields of the reply that confirm it.
	applied    object
	inputEnded chan struct{}
	// unanswered counts the prompts that have no result yet.
	unanswered atomic.Int64
	// joinable says that a prompt would join the running turn.
	joinable atomic.Bool

	// resumes says that the client has named a stored session.
	resumes bool

	replies  awaited[*response]
	commands awaited[*streamio.CommandResult]

	// mu guards the translation of events.
	mu sync.Mutex
	conversation
	hookState
}

// A clientLine is a line of any of the client's types.
type clientLine struct {
	Type      string          `json:"type"`
	RequestID string          `json:"request_id"`
	Request   json.RawMessage `json:"request"`
	Response  *response       `json:"response"`
	UUID      string          `json:"uuid"`
	Verbatim  bool            `json:"client_composed"`
	// ShouldQuery is false for a message that only adds to the conversation.
	ShouldQuery *bool `json:"shouldQuery"`

	text   []byte
	number int
	bad    *streamio.LineError
}

// NewConn returns an exchange that reads in, if the launch streams, and gives
// out one Write a line.
func NewConn(launch *Launch, in io.Reader, out io.Writer) *Conn {
	c := &Conn{launch: launch, out: &writer{out: out}, lines: make(chan *clientLine), inputEnded: make(chan struct{}), conversation: newConversation()}
	if launch.Streams {
		go c.read(streamio.NewReader(in))
	}
	return c
}

func (c *Conn) read(reader *streamio.Reader) {
	defer close(c.lines)
	for {
		text, err := reader.Line()
		line := &clientLine{text: text, number: reader.LineNumber()}
		if line.bad, _ = errors.AsType[*streamio.LineError](err); err != nil && line.bad == nil {
			return
		}
		if err == nil && json.Unmarshal(text, line) != nil {
			line.bad = &streamio.LineError{Code: "bad_line", Message: "the line is not a JSON object of the expected form; write one message a line, in UTF-8"}
		}
		c.lines <- line
	}
}

// Greet waits for the client's first line, and adds to the launch what it asks
// for if it is an initialize request. The session is opened after that.
func (c *Conn) Greet(ctx context.Context) error {
	request, err := c.first(ctx)
	if request == nil {
		return err
	}
	return c.initialize(request)
}

// first returns the initialize request, if that comes first.
func (c *Conn) first(ctx context.Context) (json.RawMessage, error) {
	if !c.launch.Streams || c.held != nil || c.greeting != "" {
		return nil, nil
	}
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case c.held = <-c.lines:
	}
	var request controlRequest
	if line := c.held; line != nil && line.Type == "control_request" && json.Unmarshal(line.Request, &request) == nil && request.Subtype == "initialize" {
		c.held = nil
		c.greeting = cmp.Or(line.RequestID, request.Subtype)
		return line.Request, nil
	}
	return nil, nil
}

// Fail reports a run that could not start.
func (c *Conn) Fail(ctx context.Context, failure error) {
	// To a client that is about to greet, an early exit would be a broken pipe.
	ctx, stop := context.WithTimeout(ctx, time.Second)
	defer stop()
	_, _ = c.first(ctx)
	if c.greeting != "" {
		c.respond(c.greeting, nil, failure)
	}
	_ = c.Send(streamio.NewResult(failure)) // The exit code still tells.
}

// Attach starts to pass the client's lines to the session, or else gives it the
// one prompt, which may be nil.
func (c *Conn) Attach(session Session, prompt *streamio.User) {
	c.session = session
	for _, warning := range c.launch.Warnings {
		c.notice("setting_ignored", warning)
	}
	if !c.launch.Streams {
		if prompt != nil {
			c.prompt(prompt)
		}
		c.endInput()
		return
	}
	if c.greeting != "" {
		c.welcome(c.greeting)
	}
	go func() {
		defer c.endInput()
		if c.held != nil {
			c.serve(c.held)
		}
		for line := range c.lines {
			c.serve(line)
		}
	}()
}

func (c *Conn) endInput() {
	close(c.inputEnded)
	c.session.CloseInput()
}

func (c *Conn) serve(line *clientLine) {
	switch {
	case line.bad != nil && line.Type == "control_request":
		c.respond(line.RequestID, nil, line.bad)
	case line.bad != nil:
		c.reject(line, line.bad)
	case line.Type == "user":
		c.user(line)
	case line.Type == "control_request":
		c.control(line.RequestID, line.Request)
	case line.Type == "control_response" && line.Response != nil:
		c.replies.settle(line.Response.RequestID, line.Response)
	case line.Type == "control_cancel_request", line.Type == "keep_alive":
	default:
		c.reject(line, &streamio.LineError{Code: "unknown_type", Message: fmt.Sprintf("%.40q is not a type of line; use user, control_request or control_response", line.Type)})
	}
}

// badPrompt is the code of an error whose sender waits for a result.
const badPrompt = "bad_prompt"

func (c *Conn) reject(line *clientLine, bad *streamio.LineError) {
	bad.Line = line.number
	if line.Type == "user" || bad.Code == "line_too_long" && c.replies.empty() {
		bad.Code = badPrompt
	}
	bad.Prompt = false // Here the error itself becomes the result.
	c.session.Send(bad)
}

func (c *Conn) user(line *clientLine) {
	input, bad := streamio.DecodeInput(line.text)
	if bad != nil {
		next := c.awaitRewind()
		c.reject(line, bad)
		if next != nil {
			c.serve(next)
		}
		return
	}
	given := input.(*streamio.User)
	prompt := &streamio.User{ID: line.UUID, Text: given.Text, Images: given.Images, Literal: line.Verbatim, Steer: c.joinable.Load()}
	prompt.Limits = given.Limits
	prompt.JSONSchema = given.JSONSchema
	prompt.Line = line.number
	prompt.NoReply = line.ShouldQuery != nil && !*line.ShouldQuery
	if c.launch.Replay {
		prompt.ID = cmp.Or(prompt.ID, newUUID())
		c.replay(prompt)
	}
	c.sendPreface(line.text, prompt)
	c.prompt(prompt)
}

func (c *Conn) prompt(prompt *streamio.User) {
	prompt.ID = promptMark + cmp.Or(prompt.ID, newUUID())
	prompt.Literal = prompt.Literal || c.launch.Verbatim
	c.keepTyped(prompt)
	if most := c.launch.MaxTurns; most > 0 {
		prompt.Limits.MaxTurns = min(cmp.Or(prompt.Limits.MaxTurns, most), most)
	}
	first := c.unanswered.Add(1) == 1
	if IsLocalCommand(prompt) {
		c.runLocalCommand(prompt)
		return
	}
	c.session.Send(prompt)
	if !first {
		return
	}
	// A client that writes all its prompts before it reads must not be held up.
	go func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.beginIfAsked()
	}()
}

// promptMark tells the client's prompts from those that Blitz makes itself.
const promptMark = "message-"

func (c *Conn) interrupt() {
	c.joinable.Store(false)
	c.session.Send(&streamio.Interrupt{})
}

// command runs a built-in command. then, if not nil, is called with mu held.
func (c *Conn) command(name, args string, then func(*streamio.CommandResult)) {
	command := &streamio.Command{Name: name, Args: []string{args}, Now: true}
	if then != nil {
		command.ID = c.commands.add(then)
	}
	c.session.Send(command)
}

func (a *awaited[T]) add(then func(T)) (id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.count++
	if a.waiting == nil {
		a.waiting = map[string]func(T){}
	}
	id = fmt.Sprint("blitz-", a.count)
	a.waiting[id] = then
	return id
}

// drop returns nil for an id that is not awaited.
func (a *awaited[T]) drop(id string) func(T) {
	a.mu.Lock()
	defer a.mu.Unlock()
	then := a.waiting[id]
	delete(a.waiting, id)
	return then
}

func (a *awaited[T]) settle(id string, answer T) {
	if then := a.drop(id); then != nil {
		then(answer)
	}
}

func (a *awaited[T]) empty() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.waiting) == 0
}
