package loop

import (
	"cmp"
	"context"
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
	// Recorder, if set, saves each reply.
	Recorder *script.Recorder
}

// Generate makes a call, and returns its reply masked. As with the meter, a
// reply that a cap cut short comes with that failure.
func (a *Account) Generate(ctx context.Context, m *meter.Meter, call meter.Call) (*model.Reply, error) {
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
		_ = a.Log.Append(transcript.Entry{Settle: &transcript.Settlement{Reservation: reservation, Model: usage.Model, Tokens: usage.Tokens, CostUSD: usage.CostUSD}})
		usage.DurationMS = time.Since(sent).Milliseconds()
		a.Emit(usage)
	}
	call.Budget = a.Budget
	reply, err := m.Generate(ctx, call)
	if reply == nil {
		return nil, err
	}
	a.mask(reply.Message)
	if a.Recorder != nil {
		err = cmp.Or(err, a.Recorder.Add(call.Request, reply))
	}
	return reply, err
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
