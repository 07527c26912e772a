// Package meter is the one way to a model.
//
// Each call counts a step, reserves its worst case, is sent with a limit on its
// reply that the budget can pay for, and is settled and reported, whether or not
// it succeeded. A broken stream is tried again, each attempt reserved and
// charged; a model that stays unavailable, or whose filters refuse, gives way
// to the fallback.
package meter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	attempts     = 3
	firstBackoff = 250 * time.Millisecond
	// fallbackFor spares later steps the wait for a model that is down, and
	// keeps the fallback's prompt cache in use.
	fallbackFor = 10 * time.Minute
)

// Model is a resolved model.
type Model struct {
	// Name is PROVIDER/MODEL, as usage lines show it.
	Name     string
	Provider model.Provider
	// Spec comes from [limits.Pricing.Lookup].
	Spec limits.Spec
	// Free says that the model costs nothing, unless Spec gives it a price.
	Free bool
	// MinOutput, if set, is the lowest MaxTokens that the model takes at an effort.
	MinOutput func(effort string) int
	// ThinksAtLength says that with no effort, a reply needs the room of a high one.
	ThinksAtLength bool
	// Describe, if set, gives the limits that Spec lacks.
	Describe func(context.Context) model.Limits
	// CutsAt, if set, gives the window of a server that cuts a longer request without a word, or 0.
	CutsAt func(context.Context) int64
	// Flex asks for the provider's half-price tier first.
	Flex bool
	// Spelling is how errors name an option.
	Spelling option.Spelling

	// standardUntil is when the flex tier is next asked for, after a refusal.
	standardUntil atomic.Pointer[time.Time]
	// described are the limits from Describe, and refused those that refusals named.
	described, refused atomic.Pointer[model.Limits]
	// cutAt is the limit that last cut a reply.
	cutAt atomic.Int64
	// missed counts the tokens that were sent again since the cache was last read.
	missed         atomic.Int64
	missesReported atomic.Bool
}

func (m *Model) price() *limits.Price {
	if m.Free && m.Spec.Price == nil {
		return &limits.Price{}
	}
	return m.Spec.Price
}

// A Meter calls one model, or its fallback. It is safe for concurrent use.
type Meter struct {
	primary, fallback *Model
	fellBack          atomic.Pointer[time.Time]
}

// New returns a meter. The fallback may be nil.
func New(primary, fallback *Model) *Meter { return &Meter{primary: primary, fallback: fallback} }

// Call is one step. Its callbacks run on the caller's goroutine, and may be nil.
type Call struct {
	// Request is not changed. A zero MaxTokens asks for the model's default.
	// OnNotice hears of retries and of the fallback; after either, the text
	// that OnText has had is void and the reply starts again.
	Request *model.Request
	Budget  *limits.Budget
	// Gauge is the conversation's. A one-off request needs none.
	Gauge *Gauge
	// Purpose is empty for the agent's own steps.
	Purpose string

	// OnReserve hears of each attempt before it is sent, as the usage to assume
	// if nothing more is heard of it. An error stops the call.
	OnReserve func(worst *streamio.Usage) error
	// Either OnUsage or, if the attempt cost nothing, OnRelease follows.
	OnUsage   func(*streamio.Usage)
	OnRelease func()
}

func (c *Call) notice(code, format string, args ...any) {
	if c.Request.OnNotice != nil {
		c.Request.OnNotice(code, fmt.Sprintf(format, args...))
	}
}

// Unpriced returns the name of the model or the fallback if its price is
// unknown, and otherwise "".
func (m *Meter) Unpriced() string {
	for _, candidate := range []*Model{m.primary, m.fallback} {
		if candidate != nil && candidate.price() == nil {
			return candidate.Name
		}
	}
	return ""
}

// Check returns a usage error if the budget has a cap on cost that could not be
// kept for want of a price. [Meter.Generate] checks this too.
func (m *Meter) Check(budget *limits.Budget) error {
	name := m.Unpriced()
	if name == "" || !budget.NeedsPrice() {
		return nil
	}
	remedy := "add its price in dollars per million tokens to .env.toml in BLITZ_HOME"
	if spelling := m.primary.Spelling; spelling.Offers("price-as") {
		remedy = "if it is a known model under another name, say which with " + spelling.With("price-as", "MODEL") + ", or " + remedy
	}
	return streamio.Fail(streamio.UsageError, "the cap on cost cannot be kept, because %s has no known price; %s:\n"+
		"  [pricing.%q]\n  input_per_mtok = 2.0\n  output_per_mtok = 10.0", name, remedy, name)
}

// Generate makes a call. It fails with a [*streamio.Failure] when the budget
// runs out, with the cause of ctx when that ends, and otherwise with the
// provider's [*model.Error]. A reply that was cut because the budget lowered its
// limit is returned together with a [streamio.MaxCost] failure.
func (m *Meter) Generate(ctx context.Context, call Call) (*model.Reply, error) {
	if err := m.Check(call.Budget); err != nil {
		return nil, err
	}
	if err := call.Budget.Step(); err != nil {
		return nil, err
	}
	if call.Gauge == nil {
		call.Gauge = &Gauge{}
	}
	first := m.current()
	reply, err := first.persist(ctx, &call)
	cause := causeForFallback(reply, err)
	if m.fallback == nil || cause == nil {
		return reply, err
	}
	second := m.fallback
	since := new(time.Now())
	if first == m.fallback {
		second = m.primary
		since = nil
	}
	m.fellBack.Store(since)
	call.notice("fallback", "%s failed, so %s takes over: %v", first.Name, second.Name, cause)
	return second.persist(ctx, &call)
}

// causeForFallback returns why another model may do better, or nil.
func causeForFallback(reply *model.Reply, err error) error {
	switch {
	case hasFault(err, model.Unavailable), hasFault(err, model.Broken), hasFault(err, model.Filtered):
		return err
	case err == nil && reply.Stop == model.Refused:
		return fmt.Errorf("its filters refused the reply (%.600s)", cmp.Or(reply.Reason, "no reason given"))
	}
	return nil
}

// FellBack reports whether the fallback is serving in the model's place.
func (m *Meter) FellBack() bool { return m.current() != m.primary }

func (m *Meter) current() *Model {
	if since := m.fellBack.Load(); since != nil && time.Since(*since) < fallbackFor {
		return m.fallback
	}
	return m.primary
}

// Size returns a realistic count of a request's tokens, and the window of the
// model that would get it, which is 0 when unknown. The gauge may be nil.
func (m *Meter) Size(gauge *Gauge, req *model.Request) (tokens, window int64) {
	current := m.current()
	return cmp.Or(gauge, &Gauge{}).measure(current, req).likely, current.limits().Window
}

// Scale returns the factor that takes a size with no gauge to the provider's
// last count of the gauge's conversation, or 0 if the present model has given none.
func (m *Meter) Scale(gauge *Gauge) float64 {
	if last := gauge.scale.Load(); last != nil && last.model == m.current() {
		return last.ratio
	}
	return 0
}

// persist tries again after a broken stream. The transport has already retried
// what failed before a reply began.
func (m *Model) persist(ctx context.Context, call *Call) (*model.Reply, error) {
	backoff := firstBackoff
	for attempt := 1; ; attempt++ {
		reply, err := m.attempt(ctx, call)
		if attempt == attempts || !hasFault(err, model.Broken) {
			return reply, err
		}
		wait := (backoff/2 + rand.N(backoff/2)).Round(time.Millisecond)
		backoff *= 4
		call.notice("retry", "%v; attempt %d of %d in %v", err, attempt+1, attempts, wait)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// withoutRemedy returns the provider's own words, for a notice of a failure that needs no remedy yet.
func withoutRemedy(err error) error {
	if cause, ok := errors.AsType[*transport.APIError](err); ok {
		return cause
	}
	return err
}

func hasFault(err error, fault model.Fault) bool {
	failure, ok := errors.AsType[*model.Error](err)
	return ok && failure.Fault == fault
}
