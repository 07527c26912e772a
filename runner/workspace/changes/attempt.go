package changes

import (
	"context"
	"errors"
	"slices"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// Settle is [Tracker.UpToNow] for changes that are to be taken back while the turn
// goes on. It ends the open span, so that their content stays in the store.
func (t *Tracker) Settle(ctx context.Context, entry int) (*checkpoint.Changes, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if turn := t.turn; turn != nil {
		if !turn.tracked() {
			return nil, errors.New("the workspace is too large for checkpoints")
		}
		if err := t.catchUp(ctx, nil); err != nil {
			return nil, err
		}
		if err := t.seal(ctx); err != nil {
			return nil, err
		}
		if err := t.startSpan(turn.span.To); err != nil {
			return nil, err
		}
		return t.Store.Changes(ctx, t.closedSpans(entry)...)
	}
	return t.Since(ctx, entry)
}

// TakeBack restores some changes of the turn that began at an entry, as a further
// change of that turn. It changes nothing if that could lose someone else's edits.
func (t *Tracker) TakeBack(ctx context.Context, entry int, changes *checkpoint.Changes) error {
	isLate := func(change transcript.Change) bool { return change.Turn >= entry && change.Late }
	if !t.Unshared && slices.ContainsFunc(t.Log.State().Changes, isLate) {
		return errors.New("an earlier run was killed, so its changes cannot be told from edits made since")
	}
	var paths []string
	for _, name := range changes.Paths() {
		paths = append(paths, pathpolicy.Absolute(t.Dir, name))
	}
	done, err := t.Call(ctx, permission.Effect{Writes: paths, Unknown: true})
	if err != nil {
		return err
	}
	defer done()
	_, err = changes.Restore(ctx)
	return err
}
