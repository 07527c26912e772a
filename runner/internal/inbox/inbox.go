// Package inbox orders what a session has been told and has not yet acted on.
//
// Prompts and commands are served in the order they came. Steering prompts and
// Blitz's own notes join the running turn at its next step. Nothing here ever
// blocks a sender.
package inbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// ErrInterrupted ends a turn on an interrupt line.
var ErrInterrupted = streamio.Fail(streamio.Interrupted, "the turn was interrupted")

// An Inbox is safe for concurrent use.
type Inbox struct {
	mu     sync.Mutex
	queue  []streamio.Input
	quota  streamio.Quota
	notes  []string
	news   []News
	urgent bool
	closed bool
	// brief closes the inbox the next time that it is found empty.
	brief bool
	// current is what NextBefore returned last. stop is set once it has a context,
	// and interrupted is a prompt that was interrupted before that.
	current     streamio.Input
	stop        context.CancelCauseFunc
	interrupted streamio.Input
	changed     chan struct{}
}

// New returns an empty inbox.
func New() *Inbox { return &Inbox{changed: make(chan struct{}, 1)} }

func (b *Inbox) change(apply func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	apply()
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// Offer queues a prompt or a command, or returns why there is no room for it.
func (b *Inbox) Offer(input streamio.Input) (refusal *streamio.Error) {
	b.change(func() {
		if refusal = b.quota.Refusal(streamio.SizeOf(input), "prompts and commands"); refusal == nil {
			b.enqueue(input)
		} else {
			refusal.Line = streamio.SourceOf(input).Line
			refusal.ID = shortID(input)
		}
	})
	return refusal
}

// shortID leaves out a long id, or the refusals would hold what the queue may not.
func shortID(input streamio.Input) (id string) {
	const maxBytes = 1000
	switch input := input.(type) {
	case *streamio.User:
		id = input.ID
	case *streamio.Command:
		id = input.ID
	}
	if len(id) > maxBytes {
		return ""
	}
	return id
}

// Put queues again what was taken, whether or not there is room.
func (b *Inbox) Put(input streamio.Input) { b.change(func() { b.enqueue(input) }) }

func (b *Inbox) enqueue(input streamio.Input) {
	b.queue = append(b.queue, input)
	b.quota.Hold(streamio.SizeOf(input))
}

// Note leaves the agent a message for its next step.
func (b *Inbox) Note(text string) { b.change(func() { b.notes = append(b.notes, text) }) }

// News is a note about a background command, with what the command wrote.
type News struct{ Note, Command, Output string }

// Wake leaves news for the agent's next step, and starts a turn if the session is idle.
func (b *Inbox) Wake(note, command, output string) {
	b.change(func() {
		b.news = append(b.news, News{note, command, output})
		b.urgent = true
	})
}

// Close says that no more input will come.
func (b *Inbox) Close() { b.change(func() { b.closed = true }) }

// CloseWhenEmpty says whether the inbox closes once all in it has been served.
func (b *Inbox) CloseWhenEmpty(brief bool) { b.change(func() { b.brief = brief }) }

// Interrupt ends the running turn. Between turns it ends the next queued one,
// so that it is never lost to a race with the prompt that was sent before it.
func (b *Inbox) Interrupt() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stop != nil {
		b.stop(ErrInterrupted)
	} else if isPrompt(b.current) {
		b.interrupted = b.current
	} else if i := slices.IndexFunc(b.queue, isPrompt); i >= 0 {
		b.interrupted = b.queue[i]
	}
}

func isPrompt(input streamio.Input) bool {
	_, ok := input.(*streamio.User)
	return ok
}

// NextBefore waits for something to do. A prompt with no text stands for a turn that
// a note woke. It returns nil once the input has ended, or ctx has. With
// nothing to do at a deadline, which may be zero for none, it reports that.
func (b *Inbox) NextBefore(ctx context.Context, deadline time.Time) (_ streamio.Input, due bool) {
	var alarm <-chan time.Time
	if !deadline.IsZero() {
		alarm = time.After(time.Until(deadline))
	}
	for ctx.Err() == nil {
		if input, ready := b.take(); ready || due {
			return input, !ready
		}
		select {
		case <-alarm:
			due = true
		case <-b.changed:
		case <-ctx.Done():
		}
	}
	return nil, false
}

func (b *Inbox) take() (input streamio.Input, ready bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.current = nil
	b.closeIfDue()
	if len(b.queue) > 0 {
		b.current = b.queue[0]
		b.queue[0] = nil
		b.queue = b.queue[1:]
		b.quota.Free(streamio.SizeOf(b.current))
	} else if b.urgent && !b.closed {
		b.current = &streamio.User{}
		b.urgent = false
	}
	return b.current, b.current != nil || b.closed
}

// Begin returns the context for serving input, which Interrupt cancels.
func (b *Inbox) Begin(ctx context.Context, input streamio.Input) (_ context.Context, end func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	ctx, stop := context.WithCancelCause(ctx)
	b.stop = stop
	if input != nil && b.interrupted == input {
		stop(ErrInterrupted)
	}
	return ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.current = nil
		b.stop = nil
		stop(nil)
	}
}

// Notes takes Blitz's waiting notes, and the news.
func (b *Inbox) Notes() ([]string, []News) {
	b.mu.Lock()
	defer b.mu.Unlock()
	notes := b.notes
	news := b.news
	b.notes = nil
	b.news = nil
	b.urgent = false
	return notes, news
}

// HasNews reports whether news of a background command waits.
func (b *Inbox) HasNews() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.news) > 0
}

// Take removes the queued inputs of type T that match, and returns them. match
// sees them in order.
func Take[T streamio.Input](b *Inbox, match func(T) bool) []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	var taken []T
	b.queue = slices.DeleteFunc(b.queue, func(input streamio.Input) bool {
		typed, ok := input.(T)
		if ok = ok && match(typed); ok {
			taken = append(taken, typed)
			b.quota.Free(streamio.SizeOf(input))
		}
		return ok
	})
	return taken
}

// Changed signals that something may have come. It is for the running turn.
func (b *Inbox) Changed() <-chan struct{} { return b.changed }

// Drained reports whether the input has ended and all of it has been taken.
func (b *Inbox) Drained() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closeIfDue()
	return b.closed && len(b.queue) == 0
}

func (b *Inbox) closeIfDue() { b.closed = b.closed || b.brief && len(b.queue) == 0 }

// HasPrompt reports whether a prompt is queued.
func (b *Inbox) HasPrompt() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.queue, isPrompt)
}
