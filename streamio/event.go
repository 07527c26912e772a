// Package streamio defines, reads and writes Blitz's JSON lines.
//
// A front end sends [Input] values and receives [Event] values, and does
// nothing else with a session. A bad line yields a [*LineError], and reading
// resumes at the next one. A [Writer] waits for a slow reader and never drops
// an event; once a write fails, every later write fails too.
package streamio

import "encoding/json"

// Protocol is the version that the session line reports.
const Protocol = 1

// An Event is one output line. Each is a pointer to a struct of this package.
type Event interface {
	// Kind is the value of the line's type field.
	Kind() string
	Head() *Header
}

// A Sink receives a run's events, one at a time and in order. An error stops
// the run: nobody is left to see what it does.
type Sink interface {
	Send(Event) error
}

// SinkFunc makes a [Sink] of a function.
type SinkFunc func(Event) error

// Send calls f.
func (f SinkFunc) Send(e Event) error { return f(e) }

// Header holds the fields that every output line has.
type Header struct {
	Type     string `json:"type"`
	Seq      int64  `json:"seq" jsonschema:"counts lines from 1, with no gaps"`
	Time     string `json:"time" jsonschema:"RFC 3339, in UTC, with milliseconds"`
	Turn     int    `json:"turn,omitempty" jsonschema:"counts this run's turns from 1; absent outside a turn"`
	Agent    string `json:"agent,omitempty" jsonschema:"the sub-agent that the line is from"`
	ParentID string `json:"parent_id,omitempty" jsonschema:"the call that started that sub-agent"`
	Entry    int    `json:"entry,omitempty" jsonschema:"with --include-details, how far the transcript had got; --resume-at goes on from there"`
}

// Head returns the header, for reading or filling in.
func (h *Header) Head() *Header { return h }

// Session is the first line of a run.
type Session struct {
	Header
	Protocol       int         `json:"protocol"`
	Version        string      `json:"version"`
	SessionID      string      `json:"session_id"`
	Model          string      `json:"model"`
	Cwd            string      `json:"cwd"`
	PermissionMode string      `json:"permission_mode"`
	Sandbox        Sandbox     `json:"sandbox"`
	Tools          []string    `json:"tools"`
	MCPServers     []MCPServer `json:"mcp_servers,omitempty"`
	Skills         []string    `json:"skills,omitempty"`
	Plugins        []Plugin    `json:"plugins,omitempty"`
	ResumedFrom    string      `json:"resumed_from,omitempty" jsonschema:"the stored session that this run resumes or forks"`
}

// Plugin is one that the run has loaded.
type Plugin struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// MCPServer says how a server's start went.
type MCPServer struct {
	Name   string `json:"name"`
	Status string `json:"status" jsonschema:"connected, failed, needs-auth or disabled"`
}

// Sandbox says what confines commands, as a quick probe found it.
type Sandbox struct {
	Shell       string   `json:"shell" jsonschema:"on, external, off, or unavailable (commands are refused)"`
	Protections []string `json:"protections" jsonschema:"the mechanisms in force"`
	Network     string   `json:"network" jsonschema:"what commands can reach: loopback, hosts or all"`
	Lapsed      []string `json:"lapsed,omitempty" jsonschema:"promises that do not hold under this setting"`
}

// Text is what the model wrote. The whole text always follows its deltas.
type Text struct {
	Header
	Text    string `json:"text"`
	Partial bool   `json:"partial,omitempty"`
	// Cut marks a whole text whose reply broke off after these deltas.
	Cut bool `json:"cut,omitempty" jsonschema:"the reply broke off here, and the text is void"`
}

// ToolCall announces a call. Exactly one [ToolResult] with its ID follows.
type ToolCall struct {
	Header
	ID     string          `json:"id"`
	Name   string          `json:"name"`
	Args   json.RawMessage `json:"args"`
	Detail string          `json:"detail,omitempty" jsonschema:"the call in a few words: its command, path or pattern"`
}

// ToolResult is the outcome of a call.
type ToolResult struct {
	Header
	ID         string `json:"id"`
	Name       string `json:"name"`
	Output     string `json:"output" jsonschema:"the text that the model saw"`
	IsError    bool   `json:"is_error"`
	DurationMS int64  `json:"duration_ms"`
	ExitCode   *int   `json:"exit_code,omitempty"`
	Denied     bool   `json:"denied,omitempty" jsonschema:"the call was refused and did not run"`
	Diff       string `json:"diff,omitempty" jsonschema:"with --include-details, what a file tool changed"`
}

// ApprovalRequest waits for an [Approval] with its ID.
type ApprovalRequest struct {
	Header
	ID     string          `json:"id"`
	CallID string          `json:"call_id"`
	Tool   string          `json:"tool"`
	Args   json.RawMessage `json:"args"`
	Detail string          `json:"detail"`
	Diff   string          `json:"diff,omitempty"`
	Rule   string          `json:"rule,omitempty" jsonschema:"what the decisions session and always would allow"`
	Reason string          `json:"reason,omitempty" jsonschema:"why the call needs approval"`
}

// Question waits for an [Answer] with its ID.
type Question struct {
	Header
	ID          string   `json:"id"`
	Question    string   `json:"question"`
	Options     []string `json:"options,omitempty"`
	MultiSelect bool     `json:"multi_select"`
}

// ToolRequest asks the driver to run one of its tools, for a call that has
// passed the gate. It waits for a [ToolResponse] with its ID.
type ToolRequest struct {
	Header
	ID     string          `json:"id"`
	CallID string          `json:"call_id"`
	Name   string          `json:"name"`
	Args   json.RawMessage `json:"args"`
}

// RequestClosed says that a request no longer waits.
type RequestClosed struct {
	Header
	ID     string `json:"id"`
	Reason string `json:"reason" jsonschema:"timeout, end_of_input, interrupted, paused or, in a background run, answered"`
}

// Tokens counts tokens in classes that do not overlap.
type Tokens struct {
	Input       int64 `json:"input_tokens"`
	CachedInput int64 `json:"cached_input_tokens"`
	CacheWrite  int64 `json:"cache_write_tokens"`
	Output      int64 `json:"output_tokens"`
}

// Usage follows each model call.
type Usage struct {
	Header
	Model string `json:"model"`
	Tokens
	CostUSD     *float64 `json:"cost_usd" jsonschema:"null when the model has no known price"`
	Estimated   bool     `json:"estimated" jsonschema:"the provider gave no count, so this is Blitz's own"`
	Purpose     string   `json:"purpose,omitempty" jsonschema:"set when the call was not the agent's: judge, compaction or cache_refresh"`
	ServiceTier string   `json:"service_tier,omitempty" jsonschema:"flex when the provider's half-price tier served the call"`
	DurationMS  int64    `json:"duration_ms" jsonschema:"with any retries that cost nothing"`
}

// Tasks is the agent's whole task list, after a change.
type Tasks struct {
	Header
	Tasks []Task `json:"tasks"`
}

// Task is one item of the task list.
type Task struct {
	Content string `json:"content"`
	Status  string `json:"status" jsonschema:"pending, in_progress or done"`
}

// Notice tells of something that needs no answer.
type Notice struct {
	Header
	Code string `json:"code"`
	Text string `json:"text"`
	// TokensBefore and TokensAfter size a conversation that was shortened.
	TokensBefore int64 `json:"tokens_before,omitempty"`
	TokensAfter  int64 `json:"tokens_after,omitempty"`
}

// CommandResult answers a [Command].
type CommandResult struct {
	Header
	ID      string          `json:"id,omitempty"`
	Name    string          `json:"name"`
	Text    string          `json:"text"`
	Data    json.RawMessage `json:"data,omitempty"`
	IsError bool            `json:"is_error"`
}

// Error reports an input line that could not be used. The run goes on.
type Error struct {
	Header
	Code    string `json:"code" jsonschema:"bad_line, line_too_long, unknown_type, unknown_request or queue_full"`
	Message string `json:"error"`
	Line    int    `json:"line,omitempty" jsonschema:"the number of the input line, from 1"`
	ID      string `json:"id,omitempty" jsonschema:"with queue_full, the id of the prompt or command that was dropped"`
}

func (*Session) Kind() string         { return "session" }
func (*Text) Kind() string            { return "text" }
func (*ToolCall) Kind() string        { return "tool_call" }
func (*ToolResult) Kind() string      { return "tool_result" }
func (*ApprovalRequest) Kind() string { return "approval_request" }
func (*Question) Kind() string        { return "question" }
func (*ToolRequest) Kind() string     { return "tool_request" }
func (*RequestClosed) Kind() string   { return "request_closed" }
func (*Usage) Kind() string           { return "usage" }
func (*Tasks) Kind() string           { return "tasks" }
func (*Notice) Kind() string          { return "notice" }
func (*CommandResult) Kind() string   { return "command_result" }
func (*Error) Kind() string           { return "error" }
func (*Result) Kind() string          { return "result" }

// newEvents returns an empty event of each kind, for the decoder and the schema.
func newEvents() []Event {
	return []Event{
		&Session{}, &Text{}, &ToolCall{}, &ToolResult{}, &ApprovalRequest{}, &Question{}, &ToolRequest{}, &RequestClosed{},
		&Usage{}, &Tasks{}, &WorkflowStep{}, &Notice{}, &CommandResult{}, &Error{}, &Result{},
		&Prompt{}, &Thought{}, &SubAgent{},
	}
}
