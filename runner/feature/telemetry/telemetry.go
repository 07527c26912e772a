// Package telemetry turns a run's events into OpenTelemetry traces, metrics
// and logs, and exports them over OTLP/HTTP.
//
// It is set up by the standard OTEL_ variables of the session, and exports no
// text of the conversation unless they ask for it. Taking an event never waits on
// the network. Each run has its own providers from the SDK, and none is installed
// as the global one, which ADK would fill with the tools' arguments and results.
package telemetry

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/log"
	"go.opentelemetry.io/otel/trace"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// scope is the name of the instrumentation in every export.
	scope = "blitz"
	// unlimited turns off one of the SDK's limits. This package bounds its own text.
	unlimited = -1
)

// An Exporter is a [streamio.Sink] for one run. It is safe for concurrent use.
type Exporter struct {
	settings
	http *http.Client
	// salt makes the run's ids, which are hashes of what they stand for.
	salt string
	// signals are those that are exported. The tracer and the logger are nil if theirs is not.
	signals []signal
	tracer  trace.Tracer
	logger  log.Logger

	cancel context.CancelFunc
	// wake asks for an export, closing for the last one, and done follows that.
	wake, closing, done chan struct{}

	mu      sync.Mutex
	session streamio.Session
	// calls are the tool calls that are under way, by id.
	calls map[string]*streamio.ToolCall
	// earliest is when the first span of the running turn began.
	earliest time.Time
	spans    spanQueue
	records  recordQueue
	meters   *meters
	// silentSince is when the collector was first asked what it has not answered.
	silentSince time.Time
	// hung says that the last export ran out of time, and alive that it was taken.
	hung, alive bool
	problem     error
	told        bool
}

// Open returns an exporter that has begun to work, or nil if the environment
// asks for none. Call [Exporter.Close] last.
func Open(environ env.List, version string) (*Exporter, error) {
	set, err := readSettings(environ, version)
	if err != nil || set.off() {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	e := &Exporter{
		settings: set,
		http:     transport.HTTP(environ),
		salt:     rand.Text(),
		cancel:   cancel,
		wake:     make(chan struct{}, 1),
		closing:  make(chan struct{}),
		done:     make(chan struct{}),
		calls:    map[string]*streamio.ToolCall{},
		meters:   &meters{},
	}
	for _, s := range []struct {
		to   *collector
		open func(context.Context, *collector) error
	}{{set.traces, e.openTraces}, {set.metrics, e.openMetrics}, {set.logs, e.openLogs}} {
		if s.to == nil {
			continue
		}
		s.to.http = e.http
		if err := s.open(ctx, s.to); err != nil {
			cancel()
			return nil, err
		}
	}
	go e.work(ctx)
	return e, nil
}

// Send takes note of an event. It never fails.
func (e *Exporter) Send(event streamio.Event) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.logger != nil {
		e.logEvent(event)
	}
	switch event := event.(type) {
	case *streamio.Session:
		e.session = *event
		e.meters.count(e.meters.sessions, 1, text("gen_ai.request.model", modelID(event.Model)))
		e.exportSoon() // The answer tells whether the collector is worth waiting for at the end.
	case *streamio.Usage:
		e.modelCall(event)
	case *streamio.ToolCall:
		e.calls[event.ID] = new(*event)
	case *streamio.ToolResult:
		e.toolCall(event)
	case *streamio.ApprovalRequest:
		e.meters.count(e.meters.approvals, 1, agent(event.Head()), toolName(event.Tool))
	case *streamio.WorkflowStep:
		e.workflowStep(event)
	case *streamio.Result:
		e.turn(event)
		e.exportSoon()
	}
	if e.spans.bytes > batchBytes || e.records.bytes > batchBytes {
		e.exportSoon()
	}
	return nil
}

// Problem returns, once, what lost some telemetry.
func (e *Exporter) Problem() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var problem error
	switch {
	case e.told:
		return nil
	case e.problem != nil:
		problem = e.problem
	case e.spans.dropped:
		problem = errors.New("spans were dropped, as the collector does not keep up")
	case e.records.dropped:
		problem = errors.New("log records were dropped, as the collector does not keep up")
	}
	e.told = problem != nil
	return problem
}
