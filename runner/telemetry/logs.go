package telemetry

import (
	"cmp"
	"errors"
	"time"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// A severity is OTLP's number for a level.
type severity uint64

const info, warning, failure severity = 9, 13, 17

// logEvent keeps a record of an event that someone may have to act on.
func (e *Exporter) logEvent(event streamio.Event) {
	head := event.Head()
	switch event := event.(type) {
	case *streamio.Notice:
		e.log(head, "notice", warning, event.Text, attribute{"blitz.code", event.Code})
	case *streamio.Error:
		e.log(head, "bad_input", failure, event.Message, attribute{"blitz.code", event.Code})
	case *streamio.ApprovalRequest:
		e.log(head, "approval_request", info, event.Detail, toolName(event.Tool), attribute{"gen_ai.tool.call.id", event.CallID})
	case *streamio.ToolResult:
		if event.Denied {
			e.log(head, "denial", warning, event.Output, toolName(event.Name), attribute{"gen_ai.tool.call.id", event.ID})
		}
	case *streamio.Result:
		level := info
		if event.IsError {
			level = failure
		}
		e.log(head, "result", level, event.Error, append(spent(event.Usage.Tokens, event.CostUSD), attribute{"blitz.status", string(event.Status)})...)
	}
}

// log queues a record, tied to its turn's span. text is content, and leaves only if asked for.
func (e *Exporter) log(head *streamio.Header, name string, level severity, text string, attributes ...attribute) {
	if len(e.records) > maxQueueBytes {
		e.problem = cmp.Or(e.problem, errors.New("log records were dropped, as the collector does not keep up"))
		return
	}
	name, now := "blitz."+name, time.Now()
	body := name
	if e.content && text != "" {
		body = model.Excerpt(text, maxContentBytes)
	}
	m := message{}.time(1, now).number(2, uint64(level)).nested(5, message{}.text(1, body)).time(11, now).text(12, name).
		attributes(6, append(attributes, agent(head), attribute{"gen_ai.conversation.id", e.session.SessionID}))
	if head.Turn != 0 && e.traces != nil {
		m = m.nested(9, e.trace(head.Turn)).nested(10, e.id(8, "turn", head.Turn))
	}
	if e.records = e.records.nested(2, m); len(e.records) > batchBytes {
		e.hurry()
	}
}
