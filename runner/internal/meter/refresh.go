package meter

import (
	"context"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// refreshLead is how long before the cache expires a refresh is sent, and so
// also how long one may take.
const refreshLead = 30 * time.Second

// cached is a request that the provider has counted, and may have in its cache.
type cached struct {
	model  *Model
	sent   time.Time
	tokens streamio.Tokens
}

// KeepCache refreshes the provider's cache of a call that has just been made,
// until stop is called or ctx ends. A refresh is reserved, charged and reported
// like any call, on another goroutine, but is no step. stop waits for one that
// has been sent, since a cancelled one would be charged as a miss.
func (m *Meter) KeepCache(ctx context.Context, call Call) (stop func()) {
	last := call.Gauge.cached
	if last == nil || last.model.price() == nil {
		return func() {}
	}
	refresher, ok := last.model.Provider.(model.Refresher)
	if !ok || refresher.CacheLifetime(call.Request) == 0 {
		return func() {}
	}
	call.Purpose = "cache_refresh"
	waiting, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		k := keeper{cached: *last, refresher: refresher, call: &call}
		k.run(ctx, waiting)
	}()
	return func() {
		cancel()
		<-done
	}
}

// A keeper keeps one request cached through one wait.
type keeper struct {
	cached
	refresher model.Refresher
	call      *Call
}

// run refreshes until that has cost as much as a miss would add. No one knows how
// long a wait will be, and this way none costs more than twice the least it could.
func (k *keeper) run(ctx, waiting context.Context) {
	price := k.model.price()
	stored := k.tokens.CachedInput + k.tokens.CacheWrite
	hit := price.Cost(streamio.Tokens{Input: k.tokens.Input, CachedInput: stored})
	miss := price.Cost(streamio.Tokens{Input: k.tokens.Input, CacheWrite: stored})
	lifetime := k.refresher.CacheLifetime(k.call.Request)
	for spent := hit; stored > 0 && spent < miss-hit; spent += hit {
		select {
		case <-time.After(time.Until(k.sent.Add(lifetime - refreshLead))):
		case <-waiting.Done():
			return
		}
		// The wall clock, unlike the timer, goes on while the machine sleeps.
		expires := k.sent.Round(0).Add(lifetime)
		if !time.Now().Before(expires) || !k.refresh(ctx, waiting, expires) {
			return
		}
	}
}

// refresh sends one, and reports whether it read the cache and did nothing else.
func (k *keeper) refresh(ctx, waiting context.Context, expires time.Time) bool {
	input := inputOf(k.tokens)
	quote := limits.Quote{Price: k.model.price(), Input: input}
	// Even a refresh that misses must leave the money for the next step.
	if left, _ := k.call.Budget.Left(); left/2 < quote.Least() {
		return false
	}
	waiting, stopWaiting := context.WithDeadline(waiting, expires)
	defer stopWaiting()
	held, err := k.model.reserve(waiting, k.call, quote)
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, refreshLead)
	defer cancel()
	k.sent = time.Now()
	tokens, err := k.refresher.Refresh(ctx, k.call.Request)
	used, billed := outcome(ctx, &model.Reply{Message: &model.Message{}, Tokens: tokens}, err)
	if !billed {
		k.call.release(held)
		return false
	}
	k.model.settle(k.call, held, size{input, input}, used, 0)
	return used.exact && tokens.CachedInput > tokens.CacheWrite && tokens.Output == 0
}
