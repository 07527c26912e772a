package limits

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// A Clock counts down a timeout, and can be paused. It is safe for concurrent use.
type Clock struct {
	limit  time.Duration
	cancel context.CancelCauseFunc
	outer  *Clock

	mu     sync.Mutex
	timer  *time.Timer   // nil with no limit, or once stopped
	spent  time.Duration // before since
	since  time.Time
	pauses int
	warned bool
}

// WithTimeout returns a context that ends once the clock has run for limit,
// with a [streamio.Timeout] failure that names the remedy as its
// [context.Cause]. A zero limit never runs out. Call [Clock.Stop] when done.
func WithTimeout(parent context.Context, limit time.Duration, remedy string) (context.Context, *Clock) {
	ctx, cancel := context.WithCancelCause(parent)
	c := &Clock{limit: limit, cancel: cancel, since: time.Now()}
	c.outer, _ = parent.Value(clockKey{}).(*Clock)
	if limit > 0 {
		c.timer = time.AfterFunc(limit, func() {
			cancel(streamio.Fail(streamio.Timeout, "%s", withRemedy(fmt.Sprintf("the time limit of %v is reached", limit), remedy)))
		})
	}
	return context.WithValue(ctx, clockKey{}, c), c
}

type clockKey struct{}

// HasTime reports whether ctx will outlast a wait.
func HasTime(ctx context.Context, wait time.Duration) bool {
	left, _ := TimeLeft(ctx)
	return left > wait
}

// TimeLeft returns how long ctx has, by its deadline and by all its clocks, which
// with none is the longest duration. near is set in the last quarter of any
// clock's limit. A clock can pause, so it is no part of the deadline.
func TimeLeft(ctx context.Context) (left time.Duration, near bool) {
	left = math.MaxInt64
	if deadline, bounded := ctx.Deadline(); bounded {
		left = time.Until(deadline)
	}
	for c, _ := ctx.Value(clockKey{}).(*Clock); c != nil; c = c.outer {
		c.mu.Lock()
		rest := c.limit - c.elapsed()
		c.mu.Unlock()
		if c.limit > 0 {
			left = min(left, rest)
			near = near || rest < c.limit/4
		}
	}
	return left, near
}

// Stop ends the context and frees the clock.
func (c *Clock) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
	c.cancel(nil)
}

// Pause stops the clock until resume is called. Pauses may overlap.
func (c *Clock) Pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spent = c.elapsed()
	c.pauses++
	if c.timer != nil {
		c.timer.Stop()
	}
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pauses--
		c.since = time.Now()
		if c.pauses == 0 && c.timer != nil {
			c.timer.Reset(c.limit - c.spent)
		}
	})
}

func (c *Clock) elapsed() time.Duration {
	if c.pauses > 0 {
		return c.spent
	}
	return c.spent + time.Since(c.since)
}

// NearCap says what is left, as in "3m0s of 15m0s", the first time that it is
// asked after 80% of the limit has passed.
func (c *Clock) NearCap() (left string, near bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rest := c.limit - c.elapsed()
	if c.limit == 0 || c.warned || rest > c.limit/5 {
		return "", false
	}
	c.warned = true
	return fmt.Sprintf("%v of %v", max(rest, 0).Round(time.Second), c.limit), true
}
