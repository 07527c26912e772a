package loop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/script"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// An Account pays for model calls: the agent's steps, judges and compaction
// alike. Each is in the session's transcript before it is sent.
type Account struct {
	Budget *limits.Budget
	Log    *transcript.Log
	Masker *secret.Masker
	Emit   func(streamio.Event)
	// Agent is the call that started the sub-agent whose account this is, or "".
	Agent string
	// Recorder, if set, saves each reply.
	Recorder *script.Recorder

	// stopRefresh is set while the agent's cache is being kept.
	stopRefresh func()
}

// Generate makes a call, and returns its reply masked. As with the meter, a
// reply that a cap cut short comes with that failure.
func (a *Account) Generate(ctx context.Context, m *meter.Meter, call meter.Call) (*model.Reply, error) {
	reply, err := m.Generate(ctx, a.charged(call))
	if reply == nil {
		return nil, err
	}
	a.mask(reply.Message)
	if a.Recorder != nil {
		err = cmp.Or(err, a.Recorder.Add(call.Request, reply))
	}
	return reply, err
}

// charged returns the call with the account's budget, and with each attempt recorded and reported.
func (a *Account) charged(call meter.Call) meter.Call {
	var reservation int
	var sent time.Time
	// An entry that cannot be written fails the log's next one, which is checked.
	call.OnReserve = func(worst *streamio.Usage) (err error) {
		sent = time.Now()
		reservation, err = a.Log.Reserve(worst.CostUSD)
		return err
	}
	call.OnRelease = func() { _ = a.Log.Append(transcript.Entry{Release: reservation}) }
	call.OnUsage = func(usage *streamio.Usage) {
		counted := usage.Purpose == "" && !usage.Estimated && slices.Equal(call.Request.Messages, a.Log.Messages())
		_ = a.Log.Append(transcript.Entry{Settle: &transcript.Settlement{
			Reservation: reservation, Model: usage.Model, Tokens: usage.Tokens, CostUSD: usage.CostUSD, Counted: counted,
			Purpose: usage.Purpose, Agent: a.Agent,
		}})
		usage.DurationMS = time.Since(sent).Milliseconds()
		a.Emit(usage)
	}
	call.Budget = a.Budget
	return call
}

// beginWait keeps the provider's cache of a step while the agent waits for its
// calls, for approvals and for checks.
func (a *Account) beginWait(ctx context.Context, m *meter.Meter, step meter.Call) {
	a.stopRefresh = m.KeepCache(ctx, a.charged(step))
}

// endWait returns once every refresh is charged.
func (a *Account) endWait() {
	if a.stopRefresh != nil {
		a.stopRefresh()
		a.stopRefresh = nil
	}
}

// OneOff returns a way to make calls that are not part of a conversation.
func (a *Account) OneOff(m *meter.Meter, purpose string) func(context.Context, *model.Request) (*model.Reply, error) {
	return func(ctx context.Context, request *model.Request) (*model.Reply, error) {
		request.OnNotice = func(code, text string) { a.Emit(&streamio.Notice{Code: code, Text: text}) }
		return a.Generate(ctx, m, meter.Call{Request: request, Purpose: purpose})
	}
}

// mask never rewrites what is signed: a block that it changes loses its
// signature, and reasoning that holds a secret is dropped.
func (a *Account) mask(message *model.Message) {
	blocks := message.Blocks[:0]
	for _, block := range message.Blocks {
		text := a.Masker.Mask(block.Text)
		changed := text != block.Text || a.Masker.Mask(string(block.Opaque)) != string(block.Opaque)
		block.Text = text
		if block.Call != nil {
			args := a.Masker.MaskJSON(block.Call.Args)
			changed = changed || string(args) != string(block.Call.Args)
			block.Call.Args, block.Call.Malformed = args, a.Masker.Mask(block.Call.Malformed)
		}
		if changed {
			block.Opaque = nil
		}
		if block.Text != "" || block.Call != nil || block.Opaque != nil {
			blocks = append(blocks, block)
		}
	}
	message.Blocks = blocks
}
