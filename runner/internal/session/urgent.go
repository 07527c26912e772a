package session

import (
	"fmt"
	"sync"

	"github.com/blitz-runner/blitz/runner/internal/inbox"
	"github.com/blitz-runner/blitz/streamio"
)

// maxHeldNotices bounds those that wait for a turn.
const maxHeldNotices = 100

// urgent is what the session says without waiting for the running turn: errors
// about input lines, and the results of light commands. A goroutine of its own
// writes them, so that a sender never waits for the reader of the events.
type urgent struct {
	wake chan struct{}

	mu     sync.Mutex
	errors []*streamio.Error
	// untold counts the errors past those, while the reader is behind.
	untold int

	// serving keeps them in order. A turn takes it before it ends, so it outlasts
	// whatever holds it. It guards the fields below.
	serving    sync.Mutex
	unreadable bool
	// held are notices that came between turns.
	held []*streamio.Notice
}

// add queues an error, which may be nil.
func (u *urgent) add(report *streamio.Error) {
	if report != nil {
		u.mu.Lock()
		if len(u.errors) < streamio.MaxWaiting {
			u.errors = append(u.errors, report)
		} else {
			u.untold++
		}
		u.mu.Unlock()
	}
	u.nudge()
}

// nudge has the goroutine look again, since a light command may now be served.
func (u *urgent) nudge() {
	select {
	case u.wake <- struct{}{}:
	default:
	}
}

func (u *urgent) takeErrors() []*streamio.Error {
	u.mu.Lock()
	defer u.mu.Unlock()
	reports := u.errors
	if u.untold > 0 {
		message := fmt.Sprintf("%d more lines could not be used; they came faster than their errors were read", u.untold)
		reports = append(reports, &streamio.Error{Code: "queue_full", Message: message})
	}
	u.errors = nil
	u.untold = 0
	return reports
}

// start calls serve after each nudge, and once more at stop.
func (u *urgent) start(serve func()) (stop func()) {
	var server sync.WaitGroup
	stopped := make(chan struct{})
	server.Go(func() {
		for {
			select {
			case <-u.wake:
				serve()
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		server.Wait()
		serve()
	}
}

func (s *Session) serveUrgent() {
	u := &s.out.urgent
	u.serving.Lock()
	defer u.serving.Unlock()
	for _, report := range u.takeErrors() {
		u.unreadable = u.unreadable || report.Code != "unknown_request"
		s.out.write(report)
	}
	if s.turn.Load() == nil {
		return
	}
	for _, notice := range u.held {
		s.emit(notice)
	}
	u.held = nil
	// A driver that asks something before it answers a request must not wait for ever.
	// One that comes after a queued prompt may be meant for that prompt.
	next := s.Seam.Requests.Waiting()
	isDue := func(input streamio.Input) bool {
		command, due := input.(*streamio.Command)
		due = due && (command.Now || next) && isLight(s.Features, command)
		next = next && due
		return due
	}
	for _, input := range inbox.Take(s.Seam.Inbox, isDue) {
		s.runCommand(s.Limits.ctx, input.(*streamio.Command))
	}
}

func (s *Session) noticeInTurn(code, text string) {
	u := &s.out.urgent
	u.serving.Lock()
	defer u.serving.Unlock()
	if s.turn.Load() != nil {
		s.notice(code, text)
	} else if len(u.held) < maxHeldNotices {
		u.held = append(u.held, &streamio.Notice{Code: code, Text: text})
	}
}

// onWait is called when a request starts to wait for its answer.
func (s *Session) onWait() (done func()) {
	s.out.urgent.nudge()
	if t := s.turn.Load(); t != nil {
		return t.clock.Pause()
	}
	return func() {} // A command asks, between turns.
}
