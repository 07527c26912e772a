package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/inbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// output numbers a run's events, hands them to its sink one at a time, and keeps
// what they mean for its exit code.
type output struct {
	masker *secret.Masker
	// stop ends the run when the sink fails.
	stop    context.CancelCauseFunc
	urgent  urgent
	closing sync.Once

	mu        sync.Mutex
	sink      streamio.Sink
	listeners []func(streamio.Event)
	stamper   streamio.Stamper
	err       error
	// unsent is the last result that came after the sink had failed.
	unsent *streamio.Result

	// The rest belongs to the goroutine of Run.
	turns int
	// code is that of the first turn that failed. decisive is that turn's result, or else the last.
	code     int
	decisive *streamio.Result
	// end, once set, stops the run. A turn has reported it.
	end error
	// complete says that the last turn is over, so a deadline or a signal cuts nothing short.
	complete bool
}

func (o *output) open(masker *secret.Masker, stop context.CancelCauseFunc) {
	o.masker = masker
	o.stop = stop
	o.urgent.wake = make(chan struct{}, 1)
}

func (o *output) listen(listeners []func(streamio.Event)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.listeners = listeners
}

func (o *output) write(event streamio.Event) {
	// The conversation is masked as it enters the session. These two quote errors,
	// which may hold anything.
	switch event := event.(type) {
	case *streamio.Notice:
		event.Text = o.masker.Mask(event.Text)
	case *streamio.Error:
		event.Message = o.masker.Mask(event.Message)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stamper.Stamp(event)
	if o.err != nil {
		if result, ok := event.(*streamio.Result); ok {
			o.unsent = result
		}
		return
	}
	for _, listener := range o.listeners {
		listener(event)
	}
	if o.err = o.sink.Send(event); o.err != nil {
		o.stop(fmt.Errorf("the events cannot be delivered: %w", o.err))
	}
}

// report writes the result of a turn that ended with err, and keeps the exit code in step with it.
func (o *output) report(result *streamio.Result, err error) {
	if o.code == 0 {
		o.decisive = result
	}
	if !errors.Is(err, inbox.ErrInterrupted) {
		o.code = cmp.Or(o.code, result.ExitCode)
	}
	o.write(result)
}

func (o *output) exitCode() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.code == 0 && o.err != nil:
		return 1
	case o.code == 0 && o.urgent.unreadable:
		return streamio.UsageError.ExitCode()
	}
	return o.code
}

// Unsent returns the last result that could not be delivered, or nil. Ask after [Session.Run].
func (s *Session) Unsent() *streamio.Result { return s.out.unsent }

// emit writes an event as part of the running turn, if there is one.
func (s *Session) emit(event streamio.Event) {
	if t := s.turn.Load(); t != nil {
		event.Head().Turn = t.seam.Number
	}
	switch event.(type) {
	case *streamio.Thought, *streamio.Text, *streamio.ToolCall, *streamio.ToolResult:
		if s.Options.Details {
			event.Head().Entry = s.Log.Len()
		}
	case *streamio.SubAgent:
		if !s.Options.Details {
			return
		}
	}
	s.out.write(event)
	switch event.(type) {
	case *streamio.ApprovalRequest, *streamio.Question:
		_ = s.Features.Publish(s.Limits.ctx, ext.Waiting{Request: event})
	}
}

func (s *Session) notice(code, text string) { s.emit(&streamio.Notice{Code: code, Text: text}) }

func (s *Session) newResult(err error) *streamio.Result {
	result := streamio.NewResult(err)
	result.SessionID = s.Seam.ID()
	result.TotalCostUSD = s.Log.State().Spend.CostUSD()
	result.Error = s.out.masker.Mask(result.Error)
	// The errors of the other statuses quote a model, or have their options' names already.
	if result.Status == streamio.Failed || result.Status == streamio.UsageError || result.Status == streamio.NeedsApproval {
		result.Error = s.Limits.spelling.Respell(result.Error)
	}
	return result
}
