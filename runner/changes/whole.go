package changes

import (
	"context"
	"slices"

	"github.com/blitz-runner/blitz/runner/permission"
)

// Before is [Tracker.Call] for a caller that does not say when the call ends. All
// that changes from then on is the turn's.
func (t *Tracker) Before(ctx context.Context, effect permission.Effect) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.prepare(ctx, slices.Concat(effect.Writes, effect.Deletes), false); err != nil {
		return failure(ctx, err)
	}
	if effect.Tool == "" {
		t.turn.timeline.startCheck()
	} else {
		t.turn.timeline.startCall()
	}
	t.run(ctx, func() {})
	return nil
}
