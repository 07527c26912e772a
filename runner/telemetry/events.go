package telemetry

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	maxContentBytes = 16 << 10
	maxNameBytes    = 128
)

func (e *Exporter) id(size int, kind string, which any) []byte {
	sum := sha256.Sum256(fmt.Append(nil, e.salt, kind, which))
	return sum[:size]
}

// trace is a turn's own, unless the run has a parent.
func (e *Exporter) trace(turn int) []byte {
	if e.parent.trace != nil {
		return e.parent.trace
	}
	return e.id(16, "trace", turn)
}

// record queues a span that has just ended, below its sub-agent's call or its turn.
func (e *Exporter) record(head *streamio.Header, milliseconds int64, s span) {
	s.end, s.parent = time.Now(), e.parent
	s.start = s.end.Add(-time.Duration(milliseconds) * time.Millisecond)
	s.parent.trace = e.trace(head.Turn)
	if s.id == nil {
		s.id = e.id(8, "span", rand.Text())
	}
	if head.Turn != 0 && (e.earliest.IsZero() || s.start.Before(e.earliest)) {
		e.earliest = s.start
	}
	switch {
	case head.Type == "result":
		s.start, e.earliest = cmp.Or(e.earliest, s.start), time.Time{}
	case head.ParentID != "":
		s.parent.span = e.id(8, "call", head.ParentID)
	case head.Turn != 0:
		s.parent.span = e.id(8, "turn", head.Turn)
	}
	s.attributes = append(s.attributes, attribute{"gen_ai.conversation.id", e.session.SessionID})
	e.queue(s)
}

func (e *Exporter) turn(result *streamio.Result) {
	outcome := append(modelOf(e.session.Model), agent(result.Head()), attribute{"blitz.status", string(result.Status)})
	if result.Turn != 0 {
		e.meters.add(turns, 1, outcome...)
	}
	s := span{name: "invoke_agent blitz", attributes: append(outcome, operation("invoke_agent"), attribute{"blitz.turn", int64(result.Turn)},
		attribute{"blitz.files_changed", int64(len(result.FilesChanged))}, attribute{"blitz.denials", int64(len(result.Denials))})}
	if s.attributes = append(s.attributes, spent(result.Usage.Tokens, result.CostUSD)...); result.Turn != 0 {
		s.id = e.id(8, "turn", result.Turn)
	}
	if result.IsError {
		s.failure = string(result.Status)
	}
	if e.content {
		answer, _ := json.Marshal(model.Excerpt(result.Result, maxContentBytes)) // A string always can be.
		s.attributes = append(s.attributes, attribute{"gen_ai.output.messages", fmt.Sprintf(
			`[{"role":"assistant","parts":[{"type":"text","content":%s}],"finish_reason":%q}]`, answer, cmp.Or(s.failure, "stop"))})
	}
	e.record(result.Head(), result.DurationMS, s)
	e.hurry()
}

func (e *Exporter) modelCall(usage *streamio.Usage) {
	call := append(modelOf(usage.Model), operation("chat"), agent(usage.Head()), attribute{"blitz.purpose", usage.Purpose})
	e.meters.add(operationDuration, float64(usage.DurationMS)/1000, call...)
	e.meters.add(tokenUsage, float64(allInput(usage.Tokens)), append(call, attribute{"gen_ai.token.type", "input"})...)
	e.meters.add(tokenUsage, float64(usage.Output), append(call, attribute{"gen_ai.token.type", "output"})...)
	if usage.CostUSD != nil {
		e.meters.add(cost, *usage.CostUSD, call...)
	}
	call = append(append(call, spent(usage.Tokens, usage.CostUSD)...), attribute{"blitz.usage.estimated", usage.Estimated})
	e.record(usage.Head(), usage.DurationMS, span{name: "chat " + modelID(usage.Model), remote: true, attributes: call})
}

func (e *Exporter) toolCall(result *streamio.ToolResult) {
	call, name := e.calls[result.ID], toolName(result.Name)
	delete(e.calls, result.ID)
	s := span{name: fmt.Sprint("execute_tool ", name.value), id: e.id(8, "call", result.ID)}
	if result.Denied {
		s.failure = "denied"
	} else if result.IsError {
		s.failure = "tool_error"
	}
	s.attributes = []attribute{name, agent(result.Head())}
	e.meters.add(toolCalls, 1, append(s.attributes, attribute{"error.type", s.failure})...)
	s.attributes = append(s.attributes, operation("execute_tool"), attribute{"gen_ai.tool.call.id", result.ID})
	if result.ExitCode != nil {
		s.attributes = append(s.attributes, attribute{"process.exit.code", int64(*result.ExitCode)})
	}
	if e.content && call != nil {
		s.attributes = append(s.attributes, attribute{"gen_ai.tool.call.arguments", model.Excerpt(string(call.Args), maxContentBytes)},
			attribute{"gen_ai.tool.call.result", model.Excerpt(result.Output, maxContentBytes)})
	}
	e.record(result.Head(), result.DurationMS, s)
}

func (e *Exporter) workflowStep(step *streamio.WorkflowStep) {
	s := span{name: "workflow_step " + step.ID, attributes: []attribute{
		{"gen_ai.workflow.name", step.Workflow}, {"blitz.status", string(step.Status)}, {"blitz.attempts", int64(step.Attempts)},
	}}
	if step.Status == streamio.StepFailed {
		s.failure = string(step.Status)
	}
	e.record(step.Head(), step.DurationMS, s)
}

func operation(name string) attribute { return attribute{"gen_ai.operation.name", name} }

func agent(head *streamio.Header) attribute {
	return attribute{"gen_ai.agent.name", cmp.Or(head.Agent, "blitz")}
}

// toolName is bounded, since a model may call a tool that does not exist.
func toolName(name string) attribute {
	return attribute{"gen_ai.tool.name", name[:min(len(name), maxNameBytes)]}
}

func modelID(name string) string {
	_, id, _ := strings.Cut(name, "/")
	return id
}

func modelOf(name string) []attribute {
	provider, _, _ := strings.Cut(name, "/")
	known := map[string]string{"gemini": "gcp.gemini", "bedrock": "aws.bedrock", "vertex-anthropic": "gcp.vertex_ai", "azure": "azure.ai.openai"}
	return []attribute{{"gen_ai.provider.name", cmp.Or(known[provider], provider)}, {"gen_ai.request.model", modelID(name)}}
}

// allInput is the input as the conventions count it, with the cache's share.
func allInput(t streamio.Tokens) int64 { return t.Input + t.CachedInput + t.CacheWrite }

func spent(t streamio.Tokens, usd *float64) []attribute {
	list := []attribute{
		{"gen_ai.usage.input_tokens", allInput(t)}, {"gen_ai.usage.output_tokens", t.Output},
		{"gen_ai.usage.cache_read.input_tokens", t.CachedInput}, {"gen_ai.usage.cache_creation.input_tokens", t.CacheWrite},
	}
	if usd != nil {
		list = append(list, attribute{"blitz.cost_usd", *usd})
	}
	return list
}
