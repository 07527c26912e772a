package telemetry

import (
	"cmp"
	"fmt"

	"github.com/goccy/go-json"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/blitz-runner/blitz/streamio"
)

func (e *Exporter) turn(result *streamio.Result) {
	s := span{name: "invoke_agent blitz", milliseconds: result.DurationMS}
	s.add(modelOf(e.session.Model)...)
	s.add(agent(result.Head()), text("blitz.status", string(result.Status)))
	if result.Turn != 0 {
		e.meters.count(e.meters.turns, 1, s.attributes...)
		s.id = e.spanID("turn", result.Turn)
	}
	s.add(
		operation("invoke_agent"),
		attribute.Int("blitz.turn", result.Turn),
		attribute.Int("blitz.files_changed", len(result.FilesChanged)),
		attribute.Int("blitz.denials", len(result.Denials)),
	)
	s.add(spent(result.Usage.Tokens, result.CostUSD)...)
	if result.IsError {
		s.failure = string(result.Status)
	}
	if e.content {
		const messages = `[{"role":"assistant","parts":[{"type":"text","content":%s}],"finish_reason":%q}]`
		answer, _ := json.Marshal(excerpt(result.Result)) // A string can always be encoded.
		s.add(text("gen_ai.output.messages", fmt.Sprintf(messages, answer, cmp.Or(s.failure, "stop"))))
	}
	e.record(result.Head(), s)
}

func (e *Exporter) modelCall(usage *streamio.Usage) {
	call := append(modelOf(usage.Model), operation("chat"), agent(usage.Head()), text("blitz.purpose", usage.Purpose))
	m := e.meters
	m.observe(m.duration, float64(usage.DurationMS)/1000, call...)
	m.observe(m.tokens, float64(allInput(usage.Tokens)), append(call, text("gen_ai.token.type", "input"))...)
	m.observe(m.tokens, float64(usage.Output), append(call, text("gen_ai.token.type", "output"))...)
	if usage.CostUSD != nil {
		m.count(m.cost, *usage.CostUSD, call...)
	}

	s := span{name: "chat " + modelID(usage.Model), kind: trace.SpanKindClient, milliseconds: usage.DurationMS}
	s.add(call...)
	s.add(spent(usage.Tokens, usage.CostUSD)...)
	s.add(attribute.Bool("blitz.usage.estimated", usage.Estimated))
	e.record(usage.Head(), s)
}

func (e *Exporter) toolCall(result *streamio.ToolResult) {
	call := e.calls[result.ID]
	delete(e.calls, result.ID)

	name := toolName(result.Name)
	s := span{name: "execute_tool " + name.Value.AsString(), id: e.spanID("call", result.ID), milliseconds: result.DurationMS}
	if result.Denied {
		s.failure = "denied"
	} else if result.IsError {
		s.failure = "tool_error"
	}
	e.meters.count(e.meters.toolCalls, 1, name, agent(result.Head()), text("error.type", s.failure))

	s.add(name, agent(result.Head()), operation("execute_tool"), text("gen_ai.tool.call.id", result.ID))
	if result.ExitCode != nil {
		s.add(attribute.Int("process.exit.code", *result.ExitCode))
	}
	if e.content && call != nil {
		s.add(text("gen_ai.tool.call.arguments", excerpt(string(call.Args))))
		s.add(text("gen_ai.tool.call.result", excerpt(result.Output)))
	}
	e.record(result.Head(), s)
}

func (e *Exporter) workflowStep(step *streamio.WorkflowStep) {
	s := span{name: "workflow_step " + step.ID, milliseconds: step.DurationMS}
	s.add(
		text("gen_ai.workflow.name", step.Workflow),
		text("blitz.status", string(step.Status)),
		attribute.Int("blitz.attempts", step.Attempts),
	)
	if step.Status == streamio.StepFailed {
		s.failure = string(step.Status)
	}
	e.record(step.Head(), s)
}
