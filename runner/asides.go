package runner

import (
	"fmt"
	"sync"

	"github.com/blitz-runner/blitz/runner/internal/inbox"
	"github.com/blitz-runner/blitz/streamio"
)

// asides are what the session says without waiting for the running turn: errors
// about input lines, and the results of light commands. A goroutine of their own
// writes them, so that a sender never waits for the reader of the events.
type asides struct {
	wake chan struct{}

	mu     sync.Mutex
	errors []*streamio.Error
	// untold counts the errors past those, while the reader is behind.
	untold int

	// serving keeps them in order. It guards the fields below.
	serving    sync.Mutex
	unreadable bool
}

func (a *asides) add(report *streamio.Error) {
	if report != nil {
		a.mu.Lock()
		if len(a.errors) < streamio.MaxWaiting {
			a.errors = append(a.errors, report)
		} else {
			a.untold++
		}
		a.mu.Unlock()
	}
	a.nudge()
}

// nudge has the goroutine look again, since a light command may now be served.
func (a *asides) nudge() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

func (a *asides) takeErrors() []*streamio.Error {
	a.mu.Lock()
	defer a.mu.Unlock()
	reports := a.errors
	if a.untold > 0 {
		message := fmt.Sprintf("%d more lines could not be used; they came faster than their errors were read", a.untold)
		reports = append(reports, &streamio.Error{Code: "queue_full", Message: message})
	}
	a.errors, a.untold = nil, 0
	return reports
}

func (s *Session) startAsides() (stop func()) {
	var server sync.WaitGroup
	stopped := make(chan struct{})
	server.Go(func() {
		for {
			select {
			case <-s.asides.wake:
				s.serveAsides()
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		server.Wait()
		s.serveAsides()
	}
}

func (s *Session) serveAsides() {
	a := &s.asides
	a.serving.Lock()
	defer a.serving.Unlock()
	for _, report := range a.takeErrors() {
		a.unreadable = a.unreadable || report.Code != "unknown_request"
		s.events.emit(report)
	}
	// A turn takes this lock before it ends, so it outlasts these commands.
	if s.turn.Load() == nil {
		return
	}
	// A driver that asks something before it answers a request must not wait for ever.
	// One that comes after a queued prompt may be meant for that prompt.
	next := s.desk.Waiting()
	for _, input := range inbox.Take(s.inbox, func(input streamio.Input) bool {
		command, ok := input.(*streamio.Command)
		ok = ok && (command.Now || next) && isLight(command)
		next = next && ok
		return ok
	}) {
		s.runCommand(s.ctx, input.(*streamio.Command))
	}
}

// onWait is called when a request starts to wait for its answer.
func (s *Session) onWait() (done func()) {
	s.asides.nudge()
	if t := s.turn.Load(); t != nil {
		return t.clock.Pause()
	}
	return func() {} // A command asks, between turns.
}
