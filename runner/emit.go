package runner

import (
	"context"
	"fmt"
	"sync"

	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// An emitter numbers a run's events and hands them to its sink one at a time.
type emitter struct {
	masker *secret.Masker
	// stop ends the run when the sink fails.
	stop context.CancelCauseFunc

	mu      sync.Mutex
	sink    streamio.Sink
	stamper streamio.Stamper
	err     error
	// unsent is the last result that came after the sink had failed.
	unsent *streamio.Result
}

func (e *emitter) emit(event streamio.Event) {
	// The conversation is masked as it enters the session. These two quote errors,
	// which may hold anything.
	switch event := event.(type) {
	case *streamio.Notice:
		event.Text = e.masker.Mask(event.Text)
	case *streamio.Error:
		event.Message = e.masker.Mask(event.Message)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stamper.Stamp(event)
	if e.err != nil {
		if result, ok := event.(*streamio.Result); ok {
			e.unsent = result
		}
		return
	}
	if e.err = e.sink.Send(event); e.err != nil {
		e.stop(fmt.Errorf("the events cannot be delivered: %w", e.err))
	}
}

func (e *emitter) failed() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.err != nil
}

// emit writes an event as part of the running turn, if there is one.
func (s *Session) emit(event streamio.Event) {
	if turn := s.turn.Load(); turn != nil {
		event.Head().Turn = turn.number
	}
	s.events.emit(event)
	s.notifyHooks(event)
}

func (s *Session) notice(code, text string) { s.emit(&streamio.Notice{Code: code, Text: text}) }
