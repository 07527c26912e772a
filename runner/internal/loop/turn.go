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

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/adkrun"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// A Turn is the work on the latest prompt of an agent's transcript.
type Turn struct {
	Agent   *Agent
	Account *Account
	Gate    *gate.Gate
	// ADK is what the run's agents share of ADK. Its plugins know this agent and
	// its model by Name and ModelName.
	ADK       *adkrun.Runtime
	Name      string
	ModelName string
	// Checks are those that an answer must pass, and Reminder is added when one sends the agent back.
	Checks   check.Checks
	Reminder string
	// Censor, if set, decides what is shown of the agent's text.
	Censor check.Censor
	// Guidance, if set, returns the instructions that the conversation lacks, or
	// nil. It is asked before each step, and again after a compaction.
	Guidance func(context.Context) *model.Message
	// Incoming returns the messages that join the turn before its next step.
	Incoming func(context.Context) []*model.Message
	// Heard, if set, is told of each of those once it is stored.
	Heard func(*model.Message)
	// More is asked after an answer, and may wait. It reports whether the agent
	// has more to hear in this turn, from the user or from its tasks.
	More func(context.Context) (bool, error)
	// NearCap says what is left, once for each cap that is nearly used up.
	NearCap func() (left string, near bool)

	// Answer is the agent's latest text.
	Answer string

	mu       sync.Mutex
	end      error
	denials  []streamio.Denial
	outcomes map[string]gate.Outcome
	progress progress
	// host is set if another loop runs the turn.
	host *host
}

// Run returns nil when the agent's answer has passed every check.
func (t *Turn) Run(ctx context.Context) error {
	defer t.Account.endWait()
	if err := t.converse(ctx); err != nil {
		return err
	}
	return t.Conclude(ctx)
}

// converse runs steps until the model answers without calling a tool.
func (t *Turn) converse(ctx context.Context) error {
	if t.Censor == nil {
		t.Censor = uncensored{}
	}
	if t.host != nil {
		return t.host.run(ctx)
	}
	if t.end != nil { // A workflow's step has failed, and another begins.
		t.end = nil
		t.progress = progress{}
	}
	calls, err := t.reopen()
	if err != nil {
		return err
	}
	var resumed *model.Message
	if len(calls) > 0 {
		resumed = replyOf(calls)
	}
	next := func(ctx context.Context) *model.Message {
		reply := resumed
		resumed = nil
		if reply == nil && t.end == nil {
			reply, t.end = t.step(ctx, calls)
		}
		if t.end != nil {
			return nil
		}
		calls = reply.Calls()
		t.outcomes = map[string]gate.Outcome{}
		return reply
	}
	err = (&conversation{ctx: ctx, turn: t, next: next}).run()
	return cmp.Or(t.end, err)
}

// replyOf returns a reply that holds only calls.
func replyOf(calls []*model.Call) *model.Message {
	reply := &model.Message{Role: model.Assistant}
	for _, call := range calls {
		reply.Blocks = append(reply.Blocks, model.Block{Call: call})
	}
	return reply
}

// announce starts a call through the gate. Once one call has ended the turn,
// those after it are refused, unless they are left for a resumed run.
func (t *Turn) announce(ctx context.Context, call *model.Call) (run func() gate.Outcome) {
	t.mu.Lock()
	end := t.end
	t.mu.Unlock()
	if _, pending := errors.AsType[*request.Pending](end); pending {
		return func() gate.Outcome { return gate.Outcome{Output: "It is left for a resumed run."} }
	}
	if end != nil {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		cancel(errors.New("an earlier call ended the turn"))
	}
	pass := t.Gate.Announce(ctx, call)
	return func() gate.Outcome {
		outcome := pass()
		t.record(call, outcome)
		return outcome
	}
}

func (t *Turn) record(call *model.Call, outcome gate.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end = cmp.Or(t.end, outcome.End)
	t.outcomes[call.ID] = outcome
	if outcome.Denial != nil {
		t.denials = append(t.denials, *outcome.Denial)
	}
}

// tell adds a message from Blitz to the conversation.
func (t *Turn) tell(text string) error {
	return t.Agent.Log.Append(transcript.Entry{Message: model.Note(t.Account.Masker.Mask(text))})
}
