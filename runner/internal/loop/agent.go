package loop

import (
	"cmp"
	"context"
	"errors"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/compact"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// An Agent is a model with its instructions, its tools and a conversation.
type Agent struct {
	Log   *transcript.Log
	Meter *meter.Meter
	// Request holds all that the model is sent but the messages.
	Request     model.Request
	PartialText bool
	Thoughts    bool
	// CompactAt is the share of the window at which the conversation is shortened.
	CompactAt float64
	// CompactByPrice has it shortened sooner where that costs less.
	CompactByPrice bool
	// OnCompact is [compact.Compactor.Watch].
	OnCompact func(ctx context.Context, trigger string) (done func() error)
	// OnShortened is [compact.Compactor.Shortened].
	OnShortened func() error

	gauge  meter.Gauge
	window compact.Window
	// recalled is set once the gauge has the transcript's count.
	recalled bool
	// replyCut is set while the latest reply is one that a cap cut short.
	replyCut bool
}

func (a *Agent) request(messages []*model.Message) *model.Request {
	request := a.Request
	request.Messages = messages
	return &request
}

// Scale is [meter.Meter.Scale] of the agent's conversation.
func (a *Agent) Scale(m *meter.Meter) float64 { return m.Scale(&a.gauge) }

// Compactor returns what shortens the agent's conversation, at account's cost.
func (a *Agent) Compactor(account *Account) *compact.Compactor {
	a.recallCount()
	compactor := &compact.Compactor{
		Log: a.Log, Window: &a.window, Threshold: a.CompactAt, Emit: account.Emit, Watch: a.OnCompact, Shortened: a.OnShortened,
		Measure: func() (tokens, window int64) { return a.Meter.Size(&a.gauge, a.request(a.Log.Messages())) },
		Estimate: func(messages []*model.Message) int64 {
			tokens, _ := a.Meter.Size(nil, a.request(messages))
			return tokens
		},
		Generate: account.OneOff(a.Meter, "compaction"),
		Continue: func(ctx context.Context, message *model.Message, maxTokens int) (*model.Reply, error) {
			request := a.request(append(a.Log.Messages(), message))
			request.MaxTokens = maxTokens
			request.OnNotice = (&deltas{account: account}).notice
			return account.Generate(ctx, a.Meter, meter.Call{Request: request, Gauge: &a.gauge, Purpose: "compaction"})
		},
	}
	// A recording is replayed at no price, where nothing would ask for the summary in it.
	if a.CompactByPrice && account.Recorder == nil {
		compactor.Price = a.Meter.CurrentPrice()
	}
	return compactor
}

// generate gets the next reply, shortening the conversation when it must.
// guide then puts back the instructions that went with the old messages.
func (a *Agent) generate(ctx context.Context, account *Account, censor check.Censor, guide func() error) (*model.Reply, error) {
	account.endWait()
	compactor := a.Compactor(account)
	compactor.Watch = func(ctx context.Context, trigger string) func() error {
		if a.OnCompact == nil {
			return guide
		}
		done := a.OnCompact(ctx, trigger)
		return func() error { return cmp.Or(guide(), done()) }
	}
	// A summary that cannot be paid for is no reason to stop yet.
	if err := compactor.KeepRoom(ctx); err != nil && streamio.NewResult(err).Status != streamio.MaxCost {
		return nil, err
	}
	if err := a.fitBudget(ctx, compactor, account.Budget); err != nil {
		return nil, err
	}
	for tooLong := 0; ; {
		request := a.request(a.Log.Messages())
		deltas := &deltas{account: account, censor: censor}
		request.OnNotice = deltas.notice
		if a.PartialText {
			request.OnText = deltas.write
		}
		if a.Thoughts {
			request.OnThought = deltas.think
		}
		reply, err := account.Generate(ctx, a.Meter, meter.Call{Request: request, Gauge: &a.gauge})
		deltas.end(reply != nil)
		switch refusal, ok := errors.AsType[*model.Error](err); {
		case !ok && reply == nil:
			return nil, err
		case !ok:
			account.beginWait(ctx, a.Meter, meter.Call{Request: a.request(request.Messages), Gauge: &a.gauge})
			return reply, a.forgiveCut(err, account.Budget)
		case refusal.Fault == model.TooLong:
			err = compactor.Recover(ctx, tooLong, err)
			tooLong++
		default:
			err = compactor.Shed(refusal)
		}
		if err != nil {
			return nil, err
		}
	}
}
