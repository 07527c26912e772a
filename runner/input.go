package runner

import (
	"sync"

	"github.com/blitz-runner/blitz/runner/inbox"
	"github.com/blitz-runner/blitz/streamio"
)

// Send gives the session an input. Prompts and commands are served in order;
// approvals, answers and interrupts take effect at once.
func (s *Session) Send(input streamio.Input) {
	switch input := input.(type) {
	case *streamio.User, *streamio.Tools:
		s.inbox.Put(input)
	case *streamio.Command:
		s.inbox.Put(input)
		s.asides.add(nil)
	case *streamio.Interrupt:
		s.inbox.Interrupt()
	case *streamio.Approval, *streamio.Answer, *streamio.ToolResponse:
		if misfit := s.desk.Deliver(input); misfit != nil {
			s.asides.add(misfit)
		}
	case *streamio.LineError:
		s.asides.add(&streamio.Error{Code: input.Code, Message: input.Message, Line: input.Line})
	}
}

// CloseInput says that nothing more will be sent. Queued turns still run.
func (s *Session) CloseInput() {
	s.inbox.Close()
	s.desk.Close()
}

// EndWhenIdle says whether the run ends once it has nothing to do. Unlike
// [Session.CloseInput] it lets requests wait, and until then it can be taken back.
func (s *Session) EndWhenIdle(end bool) { s.inbox.CloseWhenEmpty(end) }

// asides are what the session says without waiting for the running turn: errors
// about input lines, and the results of light commands. A goroutine of their own
// writes them, so that a sender never waits for the reader of the events.
type asides struct {
	wake chan struct{}

	mu     sync.Mutex
	errors []*streamio.Error

	// serving keeps them in order. It guards the fields below.
	serving    sync.Mutex
	unreadable bool
}

func (a *asides) add(report *streamio.Error) {
	if report != nil {
		a.mu.Lock()
		a.errors = append(a.errors, report)
		a.mu.Unlock()
	}
	select {
	case a.wake <- struct{}{}:
	default:
	}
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
	a.mu.Lock()
	reports := a.errors
	a.errors = nil
	a.mu.Unlock()
	for _, report := range reports {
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
	s.asides.add(nil)
	return s.turn.Load().clock.Pause()
}
