package background

import (
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/streamio"
)

// A journal writes a run's events to its log, and keeps its record in step.
type journal struct {
	run Run

	mu     sync.Mutex
	lines  *streamio.Writer
	record Record
	// early holds the answers that came before their requests, as id to call id.
	early map[string]string
	// grown is closed, and replaced, when the log grows. It is nil after the end.
	grown chan struct{}
}

func newJournal(run Run, log io.Writer, record Record) *journal {
	return &journal{run: run, lines: streamio.NewWriter(log), record: record, early: map[string]string{}, grown: make(chan struct{})}
}

// Send logs an event.
func (j *journal) Send(event streamio.Event) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.write(event)
}

func (j *journal) write(event streamio.Event) error {
	// The record goes first, so that whoever has seen a line finds it there.
	if j.note(event) {
		if err := j.run.save(j.record); err != nil {
			return err
		}
	}
	if err := j.lines.Send(event); err != nil {
		return err
	}
	close(j.grown)
	j.grown = make(chan struct{})
	for id, callID := range j.early {
		if slices.ContainsFunc(j.record.Requests, func(r Request) bool { return r.ID == id }) {
			return j.settle(id, callID)
		}
	}
	return nil
}

// note updates the record, and reports whether it changed.
func (j *journal) note(event streamio.Event) bool {
	r := &j.record
	switch e := event.(type) {
	case *streamio.Session:
		r.SessionID = e.SessionID
		r.Dir = e.Cwd
	case *streamio.Usage:
		if r.CostUSD == nil || e.CostUSD == nil {
			r.CostUSD = nil
		} else {
			r.CostUSD = new(*r.CostUSD + *e.CostUSD)
		}
	case *streamio.ApprovalRequest:
		r.Requests = append(r.Requests, Request{ID: e.ID, Turn: e.Turn, CallID: e.CallID, Detail: textout.DescribeRequest(e)})
	case *streamio.Question:
		r.Requests = append(r.Requests, Request{ID: e.ID, Turn: e.Turn, Detail: textout.Line(e.Question)})
	case *streamio.ToolRequest:
		r.Requests = append(r.Requests, Request{ID: e.ID, Turn: e.Turn, Detail: textout.Line(e.Name)})
	case *streamio.RequestClosed:
		r.Requests = slices.DeleteFunc(r.Requests, func(request Request) bool { return request.ID == e.ID })
	case *streamio.Result:
		if r.Status == "" || r.Status == streamio.Success || r.Status == streamio.Interrupted {
			r.Status = e.Status
		}
		r.State = Idle
		return true
	default:
		return false
	}
	if len(r.Requests) > 0 {
		r.State = Waiting
	} else if event.Head().Turn > 0 || r.State == Waiting {
		r.State = Running
	}
	return true
}

// hear notes what a client is about to tell the session. On a pipe, whoever
// answers a request knows that it is closed; here, the others must be told.
func (j *journal) hear(input streamio.Input) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.grown == nil {
		return
	}
	// A log that cannot be written fails the session's next event too.
	switch in := input.(type) {
	case *streamio.Approval:
		_ = j.answered("approval-", in.ID, in.CallID)
	case *streamio.Answer:
		_ = j.answered("question-", in.ID, "")
	case *streamio.ToolResponse:
		_ = j.answered("tool-", in.ID, "")
	case *streamio.User:
		if j.record.State == Idle {
			j.record.State = Running
			_ = j.run.save(j.record)
		}
	}
}

func (j *journal) answered(kind, id, callID string) error {
	if !strings.HasPrefix(id, kind) {
		return nil
	}
	return j.settle(id, callID)
}

func (j *journal) settle(id, callID string) error {
	i := slices.IndexFunc(j.record.Requests, func(r Request) bool { return r.ID == id })
	if i < 0 {
		if _, has := j.early[id]; !has {
			j.early[id] = callID
		}
		return nil
	}
	delete(j.early, id)
	if callID != "" && callID != j.record.Requests[i].CallID {
		return nil
	}
	return j.write(&streamio.RequestClosed{Header: streamio.Header{Turn: j.record.Requests[i].Turn}, ID: id, Reason: "answered"})
}

// growth returns a channel that is closed when the log grows or ends, or nil
// if it has ended.
func (j *journal) growth() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.grown
}

func (j *journal) end(exitCode int) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record.State = Ended
	j.record.ExitCode = &exitCode
	j.record.Requests = nil
	j.record.Socket = ""
	err := j.run.save(j.record)
	close(j.grown)
	j.grown = nil
	return err
}
