package hook

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// exitGrace is how long observers have when the run ends, and hurriedGrace
	// how long from a deadline or a signal.
	exitGrace    = 5 * time.Second
	hurriedGrace = time.Second
	// maxWaiting bounds the events that observers may be behind.
	maxWaiting = 2000
)

var errRunEnded = errors.New("the run ended before it had finished")

// observers is the queue of the hooks that nobody waits for.
type observers struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	waiting []observation
	// idle is closed when the queue has been served. It is nil while nothing serves it.
	idle chan struct{}
}

type observation struct {
	hook  *Hook
	event Event
}

// Observe hands an event to its hooks, and does not wait for them.
func (s *Set) Observe(event Event) {
	for _, h := range s.hooks[event.Name] {
		if h.wants(&event) && !h.judgesTask() {
			s.enqueue(h, s.complete(event))
		}
	}
}

func (s *Set) enqueue(h *Hook, event Event) {
	o := &s.observers
	o.mu.Lock()
	full := len(o.waiting) >= maxWaiting
	if !full {
		o.waiting = append(o.waiting, observation{h, event})
	}
	if o.idle == nil {
		o.idle = make(chan struct{})
		go s.serve()
	}
	o.mu.Unlock()
	if full {
		s.fail(h, errors.New("an event was dropped, because the observers are too far behind; make them faster"))
	}
}

func (s *Set) serve() {
	o := &s.observers
	for next, ok := o.take(); ok; next, ok = o.take() {
		if _, err := s.run(o.ctx, next.hook, next.event); err != nil {
			s.fail(next.hook, fmt.Errorf("%w; events lost: %d; make it faster, or narrow it with match", err, 1+o.drop(next.hook)))
		}
	}
}

// drop takes a hook's events out of the queue, and counts them.
func (o *observers) drop(h *Hook) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	before := len(o.waiting)
	o.waiting = slices.DeleteFunc(o.waiting, func(next observation) bool { return next.hook == h })
	return before - len(o.waiting)
}

func (o *observers) take() (next observation, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.waiting) == 0 {
		close(o.idle)
		o.waiting = nil
		o.idle = nil
		return next, false
	}
	next = o.waiting[0]
	o.waiting[0] = observation{}
	o.waiting = o.waiting[1:]
	return next, true
}

// Settle waits until the observers have caught up, for so long at most.
func (s *Set) Settle(longest time.Duration) {
	s.observers.mu.Lock()
	idle := s.observers.idle
	s.observers.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(longest):
		}
	}
}

// Hurry ends the observers soon after ctx, the run's, has ended.
func (s *Set) Hurry(ctx context.Context) {
	if len(s.hooks) > 0 {
		context.AfterFunc(ctx, func() { time.AfterFunc(hurriedGrace, func() { s.observers.cancel(errRunEnded) }) })
	}
}

// Close gives the observers their time, and then ends all that hooks started.
func (s *Set) Close() {
	s.Settle(exitGrace)
	s.observers.cancel(errRunEnded)
	if s.box != nil {
		s.box.Close()
	}
	s.Settle(hurriedGrace / 2) // They record that they were cut short.
}
