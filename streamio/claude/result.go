package claude

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// maxDenials bounds those that a result lists.
const maxDenials = 25

type tokens struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func tokensOf(t streamio.Tokens) tokens {
	return tokens{t.Input, t.CachedInput, t.CacheWrite, t.Output}
}

type modelUsage struct {
	Input      int64   `json:"inputTokens"`
	CacheRead  int64   `json:"cacheReadInputTokens"`
	CacheWrite int64   `json:"cacheCreationInputTokens"`
	Output     int64   `json:"outputTokens"`
	CostUSD    float64 `json:"costUSD"`
}

// A tally has what results report and Blitz's own do not.
type tally struct {
	models map[string]*modelUsage
	// inCalls is how long, in this turn, the main agent has had calls open.
	inCalls   time.Duration
	openCalls int
	since     time.Time
	// failed says that a turn's success could not be delivered.
	failed bool
}

func (t *tally) count(usage *streamio.Usage) {
	name := shownModel(usage.Model)
	sum := cmp.Or(t.models[name], &modelUsage{})
	sum.Input += usage.Input
	sum.CacheRead += usage.CachedInput
	sum.CacheWrite += usage.CacheWrite
	sum.Output += usage.Output
	t.models[name] = sum
	if usage.CostUSD != nil {
		sum.CostUSD += *usage.CostUSD
	}
}

func (t *tally) callBegins(h *streamio.Header) {
	if h.ParentID == "" {
		t.openCalls++
		if t.openCalls == 1 {
			t.since = time.Now()
		}
	}
}

func (t *tally) callEnds(h *streamio.Header) {
	if h.ParentID == "" {
		t.openCalls--
		if t.openCalls == 0 {
			t.inCalls += time.Since(t.since)
		}
	}
}

type resultLine struct {
	head
	IsError       bool                   `json:"is_error"`
	Result        string                 `json:"result"`
	Structured    json.RawMessage        `json:"structured_output,omitempty"`
	Errors        []string               `json:"errors,omitempty"`
	StopReason    string                 `json:"stop_reason,omitempty"`
	NumTurns      int                    `json:"num_turns"`
	DurationMS    int64                  `json:"duration_ms"`
	DurationAPIMS int64                  `json:"duration_api_ms"`
	TotalCostUSD  *float64               `json:"total_cost_usd"`
	Usage         tokens                 `json:"usage"`
	ModelUsage    map[string]*modelUsage `json:"modelUsage"`
	Denials       []denial               `json:"permission_denials"`
	Prompts       []string               `json:"user_message_uuids,omitempty"`
	Origin        object                 `json:"origin,omitempty"`
	Status        streamio.Status        `json:"blitz_status"`
}

type denial struct {
	Name  string          `json:"tool_name"`
	ID    string          `json:"tool_use_id"`
	Input json.RawMessage `json:"tool_input"`
}

func (c *Conn) endTurn(result *streamio.Result) {
	c.joinable.Store(false)
	for _, s := range c.speakers {
		c.endMessage(s)
	}
	c.writeResult(result)
	clear(c.speakers)
	clear(c.requests)
	c.begun = false
	c.inCalls = 0
}

func (c *Conn) writeResult(r *streamio.Result) {
	line := &resultLine{
		head: c.head("result", "success"), Result: clip(r.Result, room), Structured: r.StructuredResult, StopReason: "end_turn", Status: r.Status,
		NumTurns: r.Usage.ModelCalls, DurationMS: r.DurationMS, DurationAPIMS: max(r.DurationMS-c.inCalls.Milliseconds(), 0),
		TotalCostUSD: r.TotalCostUSD, Usage: tokensOf(r.Usage.Tokens), ModelUsage: c.models, Denials: []denial{},
	}
	for _, id := range append([]string{r.ID}, r.Steered...) {
		if id, isClients := strings.CutPrefix(id, promptMark); isClients {
			line.Prompts = append(line.Prompts, id)
			c.unanswered.Add(-1)
		}
	}
	if r.Turn > 0 && line.Prompts == nil {
		line.Origin = object{"kind": "task-notification"}
	}
	for _, d := range r.Denials[:min(len(r.Denials), maxDenials)] {
		name, input := c.call(d.Tool, d.Args)
		line.Denials = append(line.Denials, denial{name, d.CallID, clipInput(input, brief)})
	}
	if r.IsError {
		line.fail(r.Status, r.Error)
	}
	err := c.out.write(line)
	if errors.Is(err, errTooLong) { // The text says the same as the structured output.
		line.Result = clip(r.Result, brief)
		err = c.out.write(line)
	}
	if errors.Is(err, errTooLong) {
		line.Structured = nil
		line.Prompts = nil
		c.failed = true
		line.fail(streamio.Failed, fmt.Sprintf("the structured output has %d bytes, too many for a line; ask for less, or use blitz exec", len(r.StructuredResult)))
		_ = c.out.write(line) // Send returns the failure.
	}
}

func (line *resultLine) fail(status streamio.Status, reason string) {
	subtypes := map[streamio.Status]string{
		streamio.MaxTurns: "error_max_turns", streamio.MaxCost: "error_max_budget_usd", streamio.InvalidOutput: "error_max_structured_output_retries",
	}
	line.Subtype = cmp.Or(subtypes[status], "error_during_execution")
	line.IsError = true
	line.StopReason = ""
	line.Status = status
	line.Errors = []string{clip(reason, 4*brief)}
}

// ExitCode ends the exchange. It returns the session's exit code, or 1 if a result had to fail here.
func (c *Conn) ExitCode(session int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.begun = true // No turn will begin any more.
	if session == 0 && c.failed {
		return 1
	}
	return session
}
