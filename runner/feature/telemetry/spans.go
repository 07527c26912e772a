package telemetry

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/blitz-runner/blitz/streamio"
)

// openTraces sets up the tracer. Each option replaces a default that the SDK would
// take from the process's environment.
func (e *Exporter) openTraces(ctx context.Context, to *collector) error {
	exporter, err := otlptracehttp.New(ctx,
		otlptracehttp.WithEndpointURL(to.url.String()),
		otlptracehttp.WithHTTPClient(to.client()),
		otlptracehttp.WithTLSClientConfig(nil),
		otlptracehttp.WithCompression(otlptracehttp.NoCompression),
		otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: false}),
	)
	if err != nil {
		return err
	}
	e.spans.resource = e.resource
	e.tracer = sdktrace.NewTracerProvider(
		sdktrace.WithSyncer(&e.spans),
		sdktrace.WithResource(e.resource),
		sdktrace.WithIDGenerator(chosenIDs{}),
		sdktrace.WithSampler(sdktrace.AlwaysSample()),
		sdktrace.WithRawSpanLimits(sdktrace.SpanLimits{AttributeCountLimit: unlimited, AttributeValueLengthLimit: unlimited}),
	).Tracer(scope)
	e.signals = append(e.signals, signal{to, func() batch { return e.spans.take(exporter.ExportSpans) }})
	return nil
}

// A span is work that has just ended.
type span struct {
	name string
	// id is set if other spans or log records refer to this one.
	id           trace.SpanID
	kind         trace.SpanKind
	milliseconds int64
	attributes   []attribute.KeyValue
	// failure is the kind of error, if any.
	failure string
}

func (s *span) add(attributes ...attribute.KeyValue) {
	s.attributes = append(s.attributes, attributes...)
}

// record queues a span, below its sub-agent's call or its turn.
func (e *Exporter) record(head *streamio.Header, s span) {
	if e.tracer == nil {
		return
	}
	end := time.Now()
	start := end.Add(-time.Duration(s.milliseconds) * time.Millisecond)
	if head.Turn != 0 && (e.earliest.IsZero() || start.Before(e.earliest)) {
		e.earliest = start
	}
	parent := e.parent.WithTraceID(e.traceID(head.Turn))
	switch {
	case head.Type == "result": // A turn's span encloses all of its children.
		start = cmp.Or(e.earliest, start)
		e.earliest = time.Time{}
	case head.ParentID != "":
		parent = parent.WithSpanID(e.spanID("call", head.ParentID)).WithRemote(false)
	case head.Turn != 0:
		parent = parent.WithSpanID(e.spanID("turn", head.Turn)).WithRemote(false)
	}
	if !s.id.IsValid() {
		s.id = e.spanID("span", rand.Text())
	}
	s.add(text("gen_ai.conversation.id", e.session.SessionID), text("error.type", s.failure))

	ctx := trace.ContextWithSpanContext(context.Background(), parent)
	ctx = context.WithValue(ctx, chosenIDs{}, s.id)
	_, started := e.tracer.Start(ctx, validText(s.name),
		trace.WithTimestamp(start),
		trace.WithSpanKind(s.kind),
		trace.WithAttributes(withoutEmpty(s.attributes)...),
	)
	if s.failure != "" {
		started.SetStatus(codes.Error, "")
	}
	started.End(trace.WithTimestamp(end))
}

// spanID is a hash of what a span stands for. A span is made only when its work has
// ended, so its children must be able to name it before it exists.
func (e *Exporter) spanID(kind string, which any) trace.SpanID {
	return trace.SpanID(e.hash(kind, which))
}

// traceID is a turn's own, unless the run has a parent.
func (e *Exporter) traceID(turn int) trace.TraceID {
	if e.parent.IsValid() {
		return e.parent.TraceID()
	}
	return trace.TraceID(e.hash("trace", turn))
}

func (e *Exporter) hash(kind string, which any) []byte {
	sum := sha256.Sum256(fmt.Append(nil, e.salt, kind, which))
	return sum[:]
}

// chosenIDs gives the SDK the ids that [Exporter.record] has put in the context.
type chosenIDs struct{}

func (c chosenIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	traceID := trace.SpanContextFromContext(ctx).TraceID()
	return traceID, c.NewSpanID(ctx, traceID)
}

func (chosenIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	id, _ := ctx.Value(chosenIDs{}).(trace.SpanID)
	return id
}

// A spanQueue takes each span from the SDK as it ends.
type spanQueue struct {
	queue[sdktrace.ReadOnlySpan]
	resource *resource.Resource
}

func (q *spanQueue) ExportSpans(_ context.Context, spans []sdktrace.ReadOnlySpan) error {
	for _, s := range spans {
		size := itemBytes + len(s.Name())
		for _, a := range s.Attributes() {
			size += attributeBytes + len(a.Key) + len(a.Value.AsString())
		}
		q.add(sessionSpan{s, q.resource}, size)
	}
	return nil
}

// A sessionSpan has the session's resource alone. The SDK adds the process's.
type sessionSpan struct {
	sdktrace.ReadOnlySpan
	resource *resource.Resource
}

func (s sessionSpan) Resource() *resource.Resource { return s.resource }
