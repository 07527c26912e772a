// Package telemetry turns a run's events into OpenTelemetry traces, metrics
// and logs, and exports them over OTLP/HTTP.
//
// It is set up by the standard OTEL_ variables, and exports no text of the
// conversation unless they ask for it. Taking an event never waits on the
// network. It installs no global tracer, which ADK would fill with the tools'
// arguments and results, and it does without the SDK, whose start-up every run
// would pay for.
package telemetry

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/runner/env"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	interval      = 5 * time.Second
	exportTimeout = 10 * time.Second
	// patience is how long a collector may have been silent before a run that
	// has ended stops waiting for it. One that has taken an export gets longer.
	patience, longPatience = 500 * time.Millisecond, 2 * time.Second
	// Spans and log records are exported early at batchBytes, and dropped past maxQueueBytes.
	batchBytes    = 512 << 10
	maxQueueBytes = 3 << 20
)

// An Exporter is a [streamio.Sink] for one run. It is safe for concurrent use.
type Exporter struct {
	settings
	http *http.Client
	// salt makes the run's ids, which are hashes of what they stand for.
	salt   string
	cancel context.CancelFunc
	// wake asks for an export, closing for the last one, and done follows that.
	wake, closing, done chan struct{}

	mu      sync.Mutex
	session streamio.Session
	// calls are the tool calls that are under way, by id.
	calls map[string]*streamio.ToolCall
	// earliest is when the first span of the running turn began.
	earliest       time.Time
	spans, records message
	meters         meters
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
		settings: set, http: transport.HTTP(environ), salt: rand.Text(), cancel: cancel,
		wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}),
		calls: map[string]*streamio.ToolCall{}, meters: newMeters(set.cumulative),
	}
	go e.work(ctx)
	return e, nil
}

// Send takes note of an event. It never fails.
func (e *Exporter) Send(event streamio.Event) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.logs != nil {
		e.logEvent(event)
	}
	switch event := event.(type) {
	case *streamio.Session:
		e.session = *event
		e.meters.add(sessions, 1, attribute{"gen_ai.request.model", modelID(event.Model)})
		e.hurry() // The answer tells whether the collector is worth waiting for at the end.
	case *streamio.Usage:
		e.modelCall(event)
	case *streamio.ToolCall:
		e.calls[event.ID] = new(*event)
	case *streamio.ToolResult:
		e.toolCall(event)
	case *streamio.ApprovalRequest:
		e.meters.add(approvals, 1, agent(event.Head()), toolName(event.Tool))
	case *streamio.WorkflowStep:
		e.workflowStep(event)
	case *streamio.Result:
		e.turn(event)
	}
	return nil
}

func (e *Exporter) hurry() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// Problem returns, once, the first thing that lost some telemetry.
func (e *Exporter) Problem() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.told || e.problem == nil {
		return nil
	}
	e.told = true
	return e.problem
}

// Close exports what is left, unless the collector has been silent for too long.
func (e *Exporter) Close() {
	e.mu.Lock()
	wait := patience - time.Since(cmp.Or(e.silentSince, time.Now()))
	if e.alive {
		wait += longPatience - patience
	}
	e.mu.Unlock()
	close(e.closing)
	select {
	case <-e.done:
	case <-time.After(wait):
	}
	e.cancel()
	<-e.done
	e.http.CloseIdleConnections()
}

func (e *Exporter) work(ctx context.Context) {
	defer close(e.done)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for first, last := true, false; !last; first = false {
		select {
		case <-ticker.C:
		case <-e.wake:
		case <-e.closing:
			last = true
		}
		e.export(ctx, first)
	}
}

// export sends all signals at once. The first is sent even if it is empty, so
// that their connections are open by the end.
func (e *Exporter) export(ctx context.Context, first bool) {
	e.mu.Lock()
	bodies := [3]message{e.spans, e.meters.collect(), e.records}
	e.spans, e.records, e.silentSince = nil, nil, cmp.Or(e.silentSince, time.Now())
	e.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, exportTimeout)
	defer cancel()
	var sending sync.WaitGroup
	var failures [3]error
	asked := false
	for i, to := range []*destination{e.traces, e.metrics, e.logs} {
		if to != nil && (len(bodies[i]) > 0 || first) {
			asked = true
			sending.Go(func() { failures[i] = to.post(ctx, e.http, envelope(e.resource, bodies[i])) })
		}
	}
	sending.Wait()

	e.mu.Lock()
	defer e.mu.Unlock()
	e.problem = cmp.Or(e.problem, cmp.Or(failures[:]...))
	if asked {
		e.hung, e.alive = ctx.Err() != nil, cmp.Or(failures[:]...) == nil
	}
	if !e.hung {
		e.silentSince = time.Time{}
	}
}

func (e *Exporter) queue(s span) {
	switch {
	case e.traces == nil:
	case len(e.spans) > maxQueueBytes:
		e.problem = cmp.Or(e.problem, errors.New("spans were dropped, as the collector does not keep up"))
	default:
		if e.spans = e.spans.nested(2, s.encode()); len(e.spans) > batchBytes {
			e.hurry()
		}
	}
}
