// Package request puts approvals and questions to whoever drives a session.
//
// Nobody is waited for who cannot answer. A request is in the transcript
// before it is shown, so one that a pause, a signal or a kill cuts short is
// asked again on resume, under the same id.
package request

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/runner/internal/inbox"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// The ways that a request goes unanswered and its call is refused.
var (
	ErrNobody  = errors.New("nobody is there to answer")
	ErrTimeout = errors.New("nobody answered in time")
)

// Pending says that a request stays open for a later run. It ends the turn, as
// its cause says, and the call gets no result in the transcript.
type Pending struct{ Cause error }

func (p *Pending) Error() string { return p.Cause.Error() }
func (p *Pending) Unwrap() error { return p.Cause }

// Config says who can answer, and how long they are given.
type Config struct {
	Log      *transcript.Log
	Attended bool
	// Timeout is zero for never.
	Timeout time.Duration
	// Pause leaves an unanswered request pending, in place of refusing its call.
	Pause bool
	// OnWait is called when waiting starts, and what it returns when it ends.
	OnWait func() (done func())
}

// A Broker matches answers with requests. It is safe for concurrent use.
type Broker struct {
	config Config
	closed chan struct{}
	close  func()

	mu      sync.Mutex
	waiting map[string]slot
	early   map[string]streamio.Input
	quota   streamio.Quota
}

type slot struct {
	callID string
	answer chan streamio.Input
}

// NewBroker returns a broker with no requests.
func NewBroker(config Config) *Broker {
	b := &Broker{config: config, closed: make(chan struct{}), waiting: map[string]slot{}, early: map[string]streamio.Input{}}
	b.close = sync.OnceFunc(func() { close(b.closed) })
	if !config.Attended {
		b.close()
	}
	return b
}

// Waiting reports whether a request waits for its answer.
func (b *Broker) Waiting() bool {
	select {
	case <-b.closed:
		return false
	default:
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiting) > 0
}

// WaitingBelow lists the requests that wait in the sub-agents of a call.
func (b *Broker) WaitingBelow(callID string) (ids []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for id, slot := range b.waiting {
		if strings.HasPrefix(slot.callID, callID+".") {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Close says that no more answers will come.
func (b *Broker) Close() { b.close() }

// Deliver hands over an approval or an answer. One that comes before its
// request is kept for it. It returns the line to write if it fits no request.
func (b *Broker) Deliver(input streamio.Input) *streamio.Error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.deliver(input)
}

func (b *Broker) deliver(input streamio.Input) *streamio.Error {
	var kind, id, callID string
	var line int
	switch in := input.(type) {
	case *streamio.Approval:
		kind = "approval"
		id = in.ID
		callID = in.CallID
		line = in.Line
	case *streamio.Answer:
		kind = "question"
		id = in.ID
		line = in.Line
	case *streamio.ToolResponse:
		kind = "tool"
		id = in.ID
		line = in.Line
	}
	unknown := func(format string, args ...any) *streamio.Error {
		return &streamio.Error{Code: "unknown_request", Message: fmt.Sprintf(format, args...), Line: line}
	}
	waiter, waits := b.waiting[id]
	switch {
	case !strings.HasPrefix(id, kind+"-"):
		return unknown("%.40q is not the id of a request that this line answers; those are %s-1, %s-2 and so on", id, kind, kind)
	case waits && callID != "" && callID != waiter.callID:
		return unknown("%s is about %s, not %.40q; it still waits", id, waiter.callID, callID)
	case waits:
		delete(b.waiting, id)
		waiter.answer <- input
	case b.early[id] != nil || !b.config.Log.Answerable(id):
		return unknown("%.40s does not wait for an answer: it has one, or was closed", id)
	default:
		if refusal := b.quota.Refusal(streamio.SizeOf(input), "answers to requests that are yet to come"); refusal != nil {
			refusal.Line = line
			return refusal
		}
		b.early[id] = input
		b.quota.Hold(streamio.SizeOf(input))
	}
	return nil
}

// Approve asks about the call that ctx belongs to.
func (b *Broker) Approve(ctx context.Context, request *streamio.ApprovalRequest) (*streamio.Approval, error) {
	answers, err := b.ask(ctx, "approval", 1, func(_ int, id string) streamio.Event {
		request.ID = id
		return request
	})
	if err != nil {
		return nil, err
	}
	return answers[0].(*streamio.Approval), nil
}

// Ask puts questions, all at once, and returns their answers in order.
func (b *Broker) Ask(ctx context.Context, questions ...*streamio.Question) ([][]string, error) {
	inputs, err := b.ask(ctx, "question", len(questions), func(i int, id string) streamio.Event {
		questions[i].ID = id
		return questions[i]
	})
	var answers [][]string
	for _, input := range inputs {
		answers = append(answers, input.(*streamio.Answer).Answer)
	}
	return answers, err
}

// Call has the driver run one of its own tools. That may have side effects, so
// it is never asked twice.
func (b *Broker) Call(ctx context.Context, request *streamio.ToolRequest) (*streamio.ToolResponse, error) {
	scope := tool.ScopeOf(ctx)
	scope.Transient = true
	answers, err := b.ask(tool.WithScope(ctx, scope), "tool", 1, func(_ int, id string) streamio.Event {
		request.ID = id
		return request
	})
	if err != nil {
		return nil, err
	}
	return answers[0].(*streamio.ToolResponse), nil
}

func (b *Broker) ask(ctx context.Context, kind string, count int, event func(i int, id string) streamio.Event) ([]streamio.Input, error) {
	scope := tool.ScopeOf(ctx)
	pauses := b.config.Pause && !scope.Transient
	if !b.config.Attended && !pauses {
		return nil, ErrNobody
	}
	// The transcript ties a request to its call only if a resumed run may ask again.
	stored := scope.CallID
	if scope.Transient {
		stored = ""
	}
	ids, slots, misfits, err := b.open(kind, stored, scope.CallID, count)
	if err != nil {
		return nil, &streamio.Failure{Status: streamio.Failed, Err: err}
	}
	for i, id := range ids {
		scope.Emit(event(i, id))
	}
	for _, misfit := range misfits {
		scope.Emit(misfit)
	}
	answers, reason, err := b.await(ctx, slots)
	if ctx.Err() != nil && err != nil && !scope.Transient && !errors.Is(err, inbox.ErrInterrupted) {
		err = &Pending{context.Cause(ctx)}
	} else if pauses && (errors.Is(err, ErrNobody) || errors.Is(err, ErrTimeout)) {
		reason = "paused"
		err = &Pending{streamio.Fail(streamio.NeedsApproval,
			"%s waits for an answer; send it to `blitz exec --resume %s --input-format stream-json`", ids[len(answers)], b.config.Log.Identity().ID)}
	}
	b.release(ids, stored, err)
	if err == nil {
		return answers, nil
	}
	for _, id := range ids[len(answers):] {
		scope.Emit(&streamio.RequestClosed{ID: id, Reason: reason})
	}
	return nil, err
}

// open numbers the requests and gives them the answers that came early.
func (b *Broker) open(kind, stored, callID string, count int) (ids []string, slots []slot, misfits []*streamio.Error, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if ids, err = b.config.Log.Ask(kind, callID, count, stored == ""); err != nil {
		return nil, nil, nil, err
	}
	for _, id := range ids {
		b.waiting[id] = slot{callID, make(chan streamio.Input, 1)}
		slots = append(slots, b.waiting[id])
		if early := b.early[id]; early != nil {
			delete(b.early, id)
			b.quota.Free(streamio.SizeOf(early))
			if misfit := b.deliver(early); misfit != nil {
				misfits = append(misfits, misfit)
			}
		}
	}
	return ids, slots, misfits, nil
}

// await returns the answers that it got and, if not all, why it stopped.
func (b *Broker) await(ctx context.Context, slots []slot) (answers []streamio.Input, reason string, err error) {
	var expired <-chan time.Time
	if b.config.Timeout > 0 {
		expired = time.After(b.config.Timeout)
	}
	for _, slot := range slots {
		if len(slot.answer) == 0 {
			done := b.config.OnWait()
			select {
			case answer := <-slot.answer:
				slot.answer <- answer
			case <-b.closed:
				reason = "end_of_input"
				err = ErrNobody
			case <-expired:
				reason = "timeout"
				err = ErrTimeout
			case <-ctx.Done():
				reason = "interrupted"
				err = context.Cause(ctx)
			}
			done()
		}
		// An answer beats the end of input that came right behind it.
		if len(slot.answer) == 0 || ctx.Err() != nil && err != nil {
			return answers, reason, err
		}
		answers = append(answers, <-slot.answer)
		err = nil
	}
	return answers, "", nil
}

func (b *Broker) release(ids []string, callID string, outcome error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range ids {
		delete(b.waiting, id)
	}
	if _, pending := errors.AsType[*Pending](outcome); !pending && callID != "" {
		// A log that cannot be written stops the call at its next entry.
		_ = b.config.Log.Append(transcript.Entry{Closed: callID})
	}
}
