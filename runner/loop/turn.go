// Package loop runs a turn: steps of the model and its calls, on ADK, until an
// answer passes the turn's checks or something ends it.
//
// However a turn ends, the transcript is left as a history that every provider
// accepts, or with calls that wait for a resumed run.
package loop

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/blitz-runner/blitz/runner/gate"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/request"
	"github.com/blitz-runner/blitz/runner/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// A Check stands between an answer and the end of its turn.
type Check struct {
	// Retries is how often the check may send the agent back.
	Retries int
	// Run returns nil to pass, a [*SendBack], or an error that ends the turn.
	Run func(ctx context.Context, answer string) error
}

// SendBack is a failed check that the agent may be able to mend.
type SendBack struct {
	// Code is the notice's, and Feedback is what the agent is told.
	Code, Feedback string
	// Output, if any, is masked output of the check, which the agent gets as data.
	Output string
	// Failure ends the turn when no retries are left.
	Failure error
}

func (s *SendBack) Error() string { return s.Failure.Error() }

// A Turn is the work on the latest prompt of an agent's transcript.
type Turn struct {
	Agent   *Agent
	Account *Account
	Gate    *gate.Gate
	Checks  []Check
	// Censor, if set, decides what is shown of the agent's text.
	Censor Censor
	// Guidance, if set, returns the instructions that the conversation lacks, or
	// nil. It is asked before each step, and again after a compaction.
	Guidance func() *model.Message
	// Incoming returns the messages that join the turn before its next step.
	Incoming func(context.Context) []*model.Message
	// More is asked after an answer, and may wait. It reports whether the agent
	// has more to hear in this turn, from the user or from its tasks.
	More func(context.Context) (bool, error)
	// NearCap says what is left, once for each cap that is nearly used up.
	NearCap func() (left string, near bool)

	// Answer is the agent's latest text.
	Answer  string
	Denials []streamio.Denial

	mu       sync.Mutex
	end      error
	outputs  map[string]string
	progress progress
}

// Run returns nil when the agent's answer has passed every check.
func (t *Turn) Run(ctx context.Context) error {
	if err := t.converse(ctx); err != nil {
		return err
	}
	return t.Conclude(ctx)
}

// Conclude holds Answer to the checks. The agent works only if it has more to hear or is sent back.
func (t *Turn) Conclude(ctx context.Context) error {
	retries := make([]int, len(t.Checks))
	for {
		more, err := t.More(ctx)
		if err != nil {
			return err
		}
		if !more {
			back, err := t.check(ctx, retries)
			if back == nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			t.Account.Emit(&streamio.Notice{Code: back.Code, Text: back.Error() + "; the agent is sent back"})
			if err := t.sendBack(back); err != nil {
				return err
			}
		}
		if err := t.converse(ctx); err != nil {
			return err
		}
	}
}

func (t *Turn) check(ctx context.Context, retries []int) (*SendBack, error) {
	for i, check := range t.Checks {
		err := check.Run(ctx, t.Answer)
		back, mendable := errors.AsType[*SendBack](err)
		switch {
		case err == nil:
			continue
		case !mendable || ctx.Err() != nil:
			return nil, err
		case retries[i] == check.Retries:
			return nil, back.Failure
		}
		retries[i]++
		return back, nil
	}
	return nil, nil
}

// converse runs steps until the model answers without calling a tool.
func (t *Turn) converse(ctx context.Context) error {
	if t.Censor == nil {
		t.Censor = uncensored{}
	}
	if t.end != nil { // A workflow's step has failed, and another begins.
		t.end, t.progress = nil, progress{}
	}
	calls, err := t.reopen()
	if err != nil {
		return err
	}
	resumed := len(calls) > 0
	err = runOnADK(ctx, conversation{
		next: func() []*model.Call {
			if !resumed && t.end == nil {
				calls, t.end = t.step(ctx, calls)
			}
			if resumed = false; t.end != nil {
				return nil
			}
			t.outputs = map[string]string{}
			return calls
		},
		concurrent: t.Gate.Concurrent,
		announce:   func(call *model.Call) func() { return t.announce(ctx, call) },
	})
	return cmp.Or(t.end, err)
}

// announce starts a call through the gate. Once one call has ended the turn,
// those after it are refused, unless they are left for a resumed run.
func (t *Turn) announce(ctx context.Context, call *model.Call) (run func()) {
	t.mu.Lock()
	end := t.end
	t.mu.Unlock()
	if _, pending := errors.AsType[*request.Pending](end); pending {
		return func() {}
	}
	if end != nil {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		cancel(errors.New("an earlier call ended the turn"))
	}
	pass := t.Gate.Announce(ctx, call)
	return func() { t.record(call, pass()) }
}

func (t *Turn) record(call *model.Call, outcome gate.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end, t.outputs[call.ID] = cmp.Or(t.end, outcome.End), outcome.Output
	if outcome.Denial != nil {
		t.Denials = append(t.Denials, *outcome.Denial)
	}
}

// reopen returns the calls that an earlier run left for this one.
func (t *Turn) reopen() ([]*model.Call, error) {
	var calls []*model.Call
	for _, open := range t.Agent.Log.State().Open {
		if open.Result != nil {
			continue
		}
		if !open.Started || len(open.Requests) > 0 {
			calls = append(calls, open.Call)
		} else if err := closeCall(t.Agent.Log, open); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

// CloseCalls gives a result to each call that an earlier run left open, so that
// the conversation can take another direction.
func CloseCalls(log *transcript.Log) error {
	for _, open := range log.State().Open {
		if open.Result == nil {
			if err := closeCall(log, open); err != nil {
				return err
			}
		}
	}
	return nil
}

func closeCall(log *transcript.Log, open transcript.OpenCall) error {
	output := "Not run: the session stopped before this call."
	if open.Started && len(open.Requests) == 0 {
		output = "The session stopped during this call, so its outcome is unknown. It was not run again; check what it did before you repeat it."
	}
	return log.Result(open.Call, model.Result{Output: output, IsError: true})
}

func (t *Turn) sendBack(back *SendBack) error {
	if back.Output == "" {
		return t.tell(back.Feedback)
	}
	return t.Agent.Log.Append(transcript.Entry{Message: model.Report(t.Account.Masker.Mask(back.Feedback), back.Output)})
}

// tell adds a message from Blitz to the conversation.
func (t *Turn) tell(text string) error {
	return t.Agent.Log.Append(transcript.Entry{Message: model.Note(t.Account.Masker.Mask(text))})
}
