package meter

import (
	"context"
	"errors"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model"
)

// After the flex tier has failed, calls go to the standard one for a while.
const (
	busyPause = time.Minute
	// A tier that has kept one call waiting in vain would do so with the next.
	brokenPause = 10 * time.Minute
	// A request that is rejected is most likely for a model or an account without the tier.
	rejectedPause = 24 * time.Hour
)

var errFlexTooSlow = errors.New("it has taken half of the time that was left")

// attempt sends a call on the flex tier if that is wanted and there is time, and
// otherwise, or if that fails, on the standard one.
func (m *Model) attempt(ctx context.Context, call *Call) (*model.Reply, error) {
	if !m.Flex {
		return m.send(ctx, call, false)
	}
	left, near := limits.TimeLeft(ctx)
	until := m.standardUntil.Load()
	if near || until != nil && time.Now().Before(*until) {
		return m.send(ctx, call, false)
	}
	flexCtx, cancel := context.WithTimeoutCause(ctx, left/2, errFlexTooSlow)
	defer cancel()
	reply, err := m.send(flexCtx, call, true)

	var pause time.Duration
	switch {
	case hasFault(err, model.Unavailable):
		pause = busyPause
	case hasFault(err, model.Broken), errors.Is(err, errFlexTooSlow):
		pause = brokenPause
	case hasFault(err, model.Rejected):
		pause = rejectedPause
	default:
		return reply, err
	}
	m.standardUntil.Store(new(time.Now().Add(pause)))
	call.notice("service_tier", "the flex tier of %s failed, so the standard tier takes over: %v", m.Name, withoutRemedy(err))
	return m.send(ctx, call, false)
}
