package changes

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
)

// Current returns what the running turn has changed so far. It is nil before the
// turn's first change, and in a workspace that is too large for checkpoints.
func (t *Tracker) Current(ctx context.Context) (*checkpoint.Changes, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.current(ctx)
}

// UpToNow is [Tracker.Since] with what the running turn has changed so far.
func (t *Tracker) UpToNow(ctx context.Context, entry int) (*checkpoint.Changes, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.turn == nil {
		return t.Since(ctx, entry)
	}
	if !t.turn.tracked() {
		return nil, failure(ctx, checkpoint.ErrTooLarge)
	}
	// This may close a span, so it comes before they are listed.
	if err := t.catchUp(ctx, nil); err != nil {
		return nil, failure(ctx, err)
	}
	return t.Store.Changes(ctx, append(t.closedSpans(entry), t.turn.span)...)
}

// Spans returns those of [Tracker.UpToNow], as of the latest checkpoint.
func (t *Tracker) Spans(entry int) []checkpoint.Span {
	t.mu.Lock()
	defer t.mu.Unlock()
	spans := t.closedSpans(entry)
	if t.turn != nil && t.turn.tracked() {
		spans = append(spans, t.turn.span)
	}
	return spans
}

func (t *Tracker) current(ctx context.Context) (*checkpoint.Changes, error) {
	if t.turn == nil || !t.turn.tracked() {
		return nil, nil
	}
	if err := t.catchUp(ctx, nil); err != nil {
		return nil, err
	}
	return t.Store.Changes(ctx, t.turn.spans()...)
}

// SoFar returns the files that the running turn has changed.
func (t *Tracker) SoFar(ctx context.Context) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if changes, _ := t.current(ctx); changes != nil {
		return changes.Paths()
	}
	return t.written()
}

// DiffSoFar shows what the running turn has changed or, where no checkpoint
// can, names the files.
func (t *Tracker) DiffSoFar(ctx context.Context) string {
	if changes, _ := t.Current(ctx); changes != nil {
		if diff, err := changes.Diff(ctx); err == nil {
			return diff
		}
	}
	return strings.Join(t.SoFar(ctx), "\n")
}

func (t *Tracker) written() []string {
	if t.turn == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(t.turn.written))
}
