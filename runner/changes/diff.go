package changes

import (
	"context"
	"strings"

	"github.com/blitz-runner/blitz/runner/checkpoint"
)

// DiffSoFar shows what the running turn has changed or, where no checkpoint
// can, names the files.
func (t *Tracker) DiffSoFar(ctx context.Context) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	paths, now := t.compare(ctx)
	if now != "" {
		if changes, err := t.Store.Changes(ctx, checkpoint.Span{From: t.before, To: now}); err == nil {
			if diff, err := changes.Diff(ctx); err == nil {
				return diff
			}
		}
	}
	return strings.Join(paths, "\n")
}
