//go:build linux

package soak_test

import (
	"bytes"
	"slices"
	"sync"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// stopsWithin is the promise, from a deadline or a signal.
	stopsWithin = 2 * time.Second
	// stopsOnABusyMachine is still far below what a command that was not stopped would take.
	stopsOnABusyMachine = 45 * time.Second

	lateText = "This reply is late."
	// lateSteps rules out a race between a stop and a reply that both waited for a starved process.
	lateSteps = 3
)

// overtime checks the promise by what a run does, and not by when it ends. Once
// the run should stop, the model always has more work for it. A starved run is
// only slow, but one that takes step after step past the promised time has had
// the processor, and has not stopped.
type overtime struct {
	mu sync.Mutex
	// due is no earlier than the deadline or the signal.
	due time.Time
	// steps is the most late replies that one conversation has acted on.
	steps int
}

func (o *overtime) dueBy(when time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.due.IsZero() || when.Before(o.due) {
		o.due = when
	}
}

// tempt returns the reply to a request that comes when the stop is due.
func (o *overtime) tempt(request *modeltest.Request) (reply modeltest.Reply, due bool) {
	o.mu.Lock()
	over := time.Since(o.due)
	due = !o.due.IsZero() && over >= 0
	o.steps = max(o.steps, bytes.Count(request.Body, []byte(lateText)))
	o.mu.Unlock()
	if !due {
		return reply, false
	}
	time.Sleep(100 * time.Millisecond) // So the steps span time.
	reply = modeltest.Use("read_file", bt.Args{"path": "notes.txt", "start_line": request.Index%60 + 1, "end_line": 60})
	if over > stopsWithin {
		reply.Text = lateText
	}
	return reply, true
}

func (r *run) checkStop(within time.Duration) {
	r.overtime.mu.Lock()
	defer r.overtime.mu.Unlock()
	if r.overtime.steps >= lateSteps {
		r.t.Errorf("the run took %d more steps once it should have stopped for %v", r.overtime.steps, stopsWithin)
	}
	if r.Blow == readerStalls {
		within += 5 * time.Second
	}
	if took := r.stopTime(); took > within {
		r.t.Errorf("the run took %v to stop", took)
	}
	if r.out == nil {
		return
	}
	stop := slices.IndexFunc(r.out.Events, func(event streamio.Event) bool {
		result, ok := event.(*streamio.Result)
		return ok && (result.Status == streamio.Timeout || result.Status == streamio.Interrupted && r.Blow != interrupt)
	})
	for i, event := range r.out.Events {
		switch event.(type) {
		case *streamio.ToolCall, *streamio.Usage, *streamio.Text:
			if stop >= 0 && i > stop {
				r.t.Errorf("a %s line follows the result that told of the stop\n%s", event.Kind(), r.stdout)
			}
		}
	}
}

// stopTime is how long the run outlasted its deadline or signal.
func (r *run) stopTime() (took time.Duration) {
	if r.Timeout > 0 {
		took = r.ended.Sub(r.began) - r.Timeout
	}
	if r.Blow.signal() != 0 && !r.struck.IsZero() {
		took = max(took, r.ended.Sub(r.struck))
	}
	return took
}
