package meter

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// fastestReasoning, in tokens a second, bounds what a model may have thought
// without sending it.
const fastestReasoning = 500

// send reserves, sends once and settles. It reserves at the standard price on any
// tier, since a provider may serve another than the one that was asked for.
func (m *Model) send(ctx context.Context, call *Call, flex bool) (*model.Reply, error) {
	m.lookUpLimits(ctx)
	m.checkCache(call)
	input := call.Gauge.measure(m, call.Request)
	if err := m.checkFit(ctx, call, input); err != nil {
		return nil, err
	}
	quote := m.quote(call.Request, input)
	quote.Shortest = call.Gauge.shortest()
	held, err := m.reserve(ctx, call, quote)
	if err != nil {
		return nil, err
	}

	req := *call.Request
	req.Messages = m.readable(req.Messages)
	req.MaxTokens = int(held.Output)
	req.Flex = flex
	began := time.Now()
	call.Gauge.cached = nil
	reply, err := m.Provider.Generate(ctx, &req)
	used, billed := outcome(ctx, reply, err)
	if billed {
		m.settle(call, held, input, used, time.Since(began))
	} else {
		call.release(held)
	}

	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		if lower := m.learnLimits(err, call.Request, input); lower > 0 && lower < held.Output {
			call.notice("retry", "asking again with a limit of %d tokens on the reply: %v", lower, withoutRemedy(err))
			return m.send(ctx, call, flex)
		}
		return nil, err
	}
	// This request may have been the one that loaded the model, and so made its window known.
	if err := m.checkFit(ctx, call, input); err != nil {
		return nil, err
	}
	if used.exact {
		m.countCache(call, *used.reported)
		call.Gauge.anchor(*used.reported)
		call.Gauge.cached = &cached{model: m, sent: began, tokens: *used.reported}
	}
	if reply.Stop == model.Truncated {
		if call.Request.MaxTokens == 0 && held.Output == quote.Output {
			m.cutAt.Store(held.Output)
		}
		return reply, held.Cut()
	}
	return reply, nil
}

// reserve holds a call's worst case, and has it recorded.
func (m *Model) reserve(ctx context.Context, call *Call, quote limits.Quote) (*limits.Reservation, error) {
	held, err := call.Budget.Reserve(ctx, quote)
	if err != nil || call.OnReserve == nil {
		return held, err
	}
	worst := limits.Totals{Cost: held.Amount, Unpriced: m.price() == nil}
	worst.Input = quote.Input
	worst.Output = held.Output
	if err := call.OnReserve(m.usage(call, worst, true)); err != nil {
		held.Release()
		return nil, err
	}
	return held, nil
}

// release ends the reservation of an attempt that cost nothing.
func (c *Call) release(held *limits.Reservation) {
	held.Release()
	if c.OnRelease != nil {
		c.OnRelease()
	}
}

// evidence is what an attempt showed of its usage.
type evidence struct {
	reported *streamio.Tokens
	exact    bool // reported is the whole call's
	output   size
	filled   bool // the reply reached its limit
	flex     bool // the provider said that the flex tier served it
}

func outcome(ctx context.Context, reply *model.Reply, err error) (e evidence, billed bool) {
	if err == nil {
		e = evidence{reported: credible(reply.Tokens), output: contentSize(reply.Message, 0), filled: reply.Stop == model.Truncated}
		e.exact = e.reported != nil
		e.flex = reply.Flex
		return e, true
	}
	failure, ok := errors.AsType[*model.Error](err)
	if !ok {
		// Whether a cancelled request had been accepted is not known.
		return e, ctx.Err() != nil
	}
	received := int64(failure.Received)
	return evidence{reported: credible(failure.Tokens), output: size{received, (received + 3) / 4}}, failure.Fault == model.Broken
}

// credible drops the counts of a server that fills in zeros, or worse: no
// request has no input.
func credible(t *streamio.Tokens) *streamio.Tokens {
	if t == nil || min(t.Input, t.CachedInput, t.CacheWrite, t.Output) < 0 || inputOf(*t) <= 0 {
		return nil
	}
	return t
}

func inputOf(t streamio.Tokens) int64 { return t.Input + t.CachedInput + t.CacheWrite }

// settle charges an attempt. Without the provider's count, it reports what the
// attempt probably used and counts against the caps what it may have used.
func (m *Model) settle(call *Call, held *limits.Reservation, input size, e evidence, took time.Duration) {
	tokens := *cmp.Or(e.reported, &streamio.Tokens{Input: input.likely})
	price := m.price()
	if e.flex && m.Spec.Price != nil {
		price = m.Spec.FlexPrice()
		held.Discount(price)
	}
	var atMost limits.Money
	if !e.exact {
		tokens.Output = max(tokens.Output, min(e.output.likely, held.Output))
		if e.filled {
			tokens.Output = held.Output
		}
		worst := tokens
		worst.Output = min(max(tokens.Output, e.output.most)+int64(took.Seconds()*fastestReasoning), held.Output)
		if price != nil && e.reported != nil {
			atMost = price.Cost(worst)
		} else if price != nil {
			atMost = price.Worst(input.most, worst.Output)
		}
	}
	usage := m.usage(call, held.Settle(tokens, atMost), !e.exact)
	if e.flex {
		usage.ServiceTier = "flex"
	}
	if call.OnUsage != nil {
		call.OnUsage(usage)
	}
}

func (m *Model) usage(call *Call, t limits.Totals, estimated bool) *streamio.Usage {
	return &streamio.Usage{Model: m.Name, Tokens: t.Tokens, CostUSD: t.CostUSD(), Estimated: estimated, Purpose: call.Purpose}
}
