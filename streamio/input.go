package streamio

import "encoding/json"

// An Input is one input line. Each is a pointer to a struct of this package.
type Input interface {
	// Kind is the value of the line's type field.
	Kind() string
	source() *Source
}

// Source says where an input came from, for the errors that mention it.
type Source struct {
	Line int `json:"-"`
}

// SourceOf returns where an input came from.
func SourceOf(input Input) Source { return *input.source() }

func (s *Source) source() *Source { return s }

// User is a prompt.
type User struct {
	Source
	Text       string          `json:"text,omitempty"`
	ID         string          `json:"id,omitempty" jsonschema:"echoed in the result"`
	Images     []Image         `json:"images,omitempty"`
	Literal    bool            `json:"literal,omitempty" jsonschema:"a leading /name is text, not a prompt command"`
	JSONSchema json.RawMessage `json:"json_schema,omitempty" jsonschema:"replaces --json-schema for this turn"`
	Limits     Limits          `json:"limits,omitzero"`
	Steer      bool            `json:"steer,omitempty" jsonschema:"join the running turn, if there is one"`
	NoReply    bool            `json:"no_reply,omitempty" jsonschema:"only add the text to the conversation: no model is called and no answer is checked"`
}

// Image is a picture for the model or, in a prompt, a PDF: a file of the workspace, or its bytes.
// On the pipe, a plain string is a path.
type Image struct {
	Path      string `json:"path,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	Data      []byte `json:"data,omitempty"`
}

// Limits are caps on one turn. Zero sets none, so a line that spells out a zero is refused.
type Limits struct {
	MaxCostUSD float64  `json:"max_cost_usd,omitempty"`
	Timeout    Duration `json:"timeout,omitempty"`
	MaxTurns   int      `json:"max_turns,omitempty"`
}

// Decision is the answer to an [ApprovalRequest].
type Decision string

// The decisions. On the pipe, "allow" means Once.
const (
	Once       Decision = "once"
	ForSession Decision = "session"
	Always     Decision = "always"
	Deny       Decision = "deny"
)

// Approval answers an [ApprovalRequest].
type Approval struct {
	Source
	ID       string          `json:"id"`
	Decision Decision        `json:"decision"`
	Reason   string          `json:"reason,omitempty" jsonschema:"told to the agent"`
	Args     json.RawMessage `json:"args,omitempty" jsonschema:"replacement arguments, which are checked again"`
	CallID   string          `json:"call_id,omitempty" jsonschema:"if given, it must be the request's"`
}

// Answer answers a [Question].
type Answer struct {
	Source
	ID     string  `json:"id"`
	Answer Strings `json:"answer"`
}

// Interrupt ends the running turn. The run goes on.
type Interrupt struct {
	Source
}

// Command runs a built-in command, such as mode or status.
type Command struct {
	Source
	Name string  `json:"name"`
	Args Strings `json:"args,omitempty"`
	ID   string  `json:"id,omitempty"`
	Now  bool    `json:"now,omitempty" jsonschema:"do not wait for earlier prompts, if the command can run during a turn"`
}

// Tools declares the tools that the driver runs itself, in place of those that
// it declared before. They are offered from the next turn.
type Tools struct {
	Source
	Tools []ToolSpec `json:"tools"`
}

// ToolSpec is one of the driver's tools.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty" jsonschema:"the JSON Schema of the arguments, an object"`
	ReadOnly    bool            `json:"read_only,omitempty" jsonschema:"it changes nothing, so plan mode allows it"`
}

// ToolResponse answers a [ToolRequest].
type ToolResponse struct {
	Source
	ID      string  `json:"id"`
	Output  string  `json:"output,omitempty"`
	IsError bool    `json:"is_error,omitempty"`
	Images  []Image `json:"images,omitempty"`
}

// A LineError stands in for a line that could not be read. It is an [Input]
// too, so that the session reports it in its place among the other events.
type LineError struct {
	Source
	Code    string
	Message string
	// Prompt says that it was a user line, which also gets a result. ID is that line's.
	Prompt bool
	ID     string
}

func (e *LineError) Error() string { return e.Message }

func (*User) Kind() string         { return "user" }
func (*Approval) Kind() string     { return "approval" }
func (*Answer) Kind() string       { return "answer" }
func (*Interrupt) Kind() string    { return "interrupt" }
func (*Command) Kind() string      { return "command" }
func (*Tools) Kind() string        { return "tools" }
func (*ToolResponse) Kind() string { return "tool_response" }
func (*LineError) Kind() string    { return "error" }

// newInputs returns an empty input of each kind, for the decoder and the schema.
func newInputs() []Input {
	return []Input{&User{}, &Approval{}, &Answer{}, &Interrupt{}, &Command{}, &Tools{}, &ToolResponse{}}
}
