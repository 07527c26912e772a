package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/trace"

	"github.com/blitz-runner/blitz/streamio"
)

// openLogs sets up the logger. Each option replaces a default that the SDK would
// take from the process's environment. Only the resource cannot be replaced: the
// process's OTEL_RESOURCE_ATTRIBUTES add the keys that the session's lack.
func (e *Exporter) openLogs(ctx context.Context, to *collector) error {
	exporter, err := otlploghttp.New(ctx,
		otlploghttp.WithEndpointURL(to.url.String()),
		otlploghttp.WithHTTPClient(to.client()),
		otlploghttp.WithTLSClientConfig(nil),
		otlploghttp.WithCompression(otlploghttp.NoCompression),
		otlploghttp.WithRetry(otlploghttp.RetryConfig{Enabled: false}),
	)
	if err != nil {
		return err
	}
	e.logger = sdklog.NewLoggerProvider(
		sdklog.WithProcessor(sdklog.NewSimpleProcessor(&e.records)),
		sdklog.WithResource(e.resource),
		sdklog.WithAttributeCountLimit(unlimited),
		sdklog.WithAttributeValueLengthLimit(unlimited),
	).Logger(scope)
	e.signals = append(e.signals, signal{to, func() batch { return e.records.take(exporter.Export) }})
	return nil
}

// logEvent keeps a record of an event that someone may have to act on.
func (e *Exporter) logEvent(event streamio.Event) {
	head := event.Head()
	switch event := event.(type) {
	case *streamio.Notice:
		e.log(head, "blitz.notice", log.SeverityWarn, event.Text, text("blitz.code", event.Code))
	case *streamio.Error:
		e.log(head, "blitz.bad_input", log.SeverityError, event.Message, text("blitz.code", event.Code))
	case *streamio.ApprovalRequest:
		e.log(head, "blitz.approval_request", log.SeverityInfo, event.Detail, toolName(event.Tool), text("gen_ai.tool.call.id", event.CallID))
	case *streamio.ToolResult:
		if event.Denied {
			e.log(head, "blitz.denial", log.SeverityWarn, event.Output, toolName(event.Name), text("gen_ai.tool.call.id", event.ID))
		}
	case *streamio.Result:
		severity := log.SeverityInfo
		if event.IsError {
			severity = log.SeverityError
		}
		attributes := append(spent(event.Usage.Tokens, event.CostUSD), text("blitz.status", string(event.Status)))
		e.log(head, "blitz.result", severity, event.Error, attributes...)
	}
}

// log queues a record, tied to its turn's span. The content leaves only if asked for.
func (e *Exporter) log(head *streamio.Header, name string, severity log.Severity, content string, attributes ...attribute.KeyValue) {
	body := name
	if e.content && content != "" {
		body = excerpt(content)
	}
	var record log.Record
	record.SetEventName(name)
	record.SetTimestamp(time.Now())
	record.SetSeverity(severity)
	record.SetBody(log.StringValue(body))
	attributes = append(attributes, agent(head), text("gen_ai.conversation.id", e.session.SessionID))
	for _, a := range withoutEmpty(attributes) {
		record.AddAttributes(log.KeyValueFromAttribute(a))
	}

	ctx := context.Background()
	if head.Turn != 0 && e.tracer != nil {
		ctx = trace.ContextWithSpanContext(ctx, trace.NewSpanContext(trace.SpanContextConfig{
			TraceID:    e.traceID(head.Turn),
			SpanID:     e.spanID("turn", head.Turn),
			TraceFlags: trace.FlagsSampled,
		}))
	}
	e.logger.Emit(ctx, record)
}

// A recordQueue takes each log record from the SDK as it is made.
type recordQueue struct{ queue[sdklog.Record] }

func (q *recordQueue) Export(_ context.Context, records []sdklog.Record) error {
	for _, record := range records {
		size := itemBytes + len(record.Body().AsString())
		record.WalkAttributes(func(a log.KeyValue) bool {
			size += attributeBytes + len(a.Key) + len(a.Value.String())
			return true
		})
		q.add(record.Clone(), size)
	}
	return nil
}
