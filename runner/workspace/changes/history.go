package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// Since returns the net changes of the turn that began at an entry and of all
// later ones, in this workspace. Zero means the whole session.
func (t *Tracker) Since(ctx context.Context, entry int) (*checkpoint.Changes, error) {
	t.closeKilledTurn(ctx)
	return t.Store.Changes(ctx, t.closedSpans(entry)...)
}

func (t *Tracker) closedSpans(entry int) (spans []checkpoint.Span) {
	for _, change := range t.Log.State().Changes {
		if change.Turn >= entry && change.Workspace == t.Dir && change.After != "" {
			spans = append(spans, spanOf(change))
		}
	}
	return spans
}

func spanOf(change transcript.Change) checkpoint.Span {
	return checkpoint.Span{From: checkpoint.ID(change.Before), To: checkpoint.ID(change.After)}
}

// LastChanged returns the entry that began the latest turn that changed a file.
func (t *Tracker) LastChanged(ctx context.Context) (int, error) {
	for _, change := range slices.Backward(t.Log.State().Changes) {
		if change.Workspace != t.Dir {
			return change.Turn, nil // Undo says where to go.
		}
		changes, err := t.Since(ctx, change.Turn)
		if err != nil || len(changes.Paths()) > 0 {
			return change.Turn, err
		}
	}
	return 0, errors.New("no turn has changed a file that a checkpoint covers; ignored and blocked files that a command changed are not covered")
}

// Undo takes back the changes of the turn that began at an entry and of all
// later ones. It changes nothing if that could lose someone else's edits.
func (t *Tracker) Undo(ctx context.Context, entry int, force bool) (checkpoint.Restored, error) {
	unlock, err := t.lock(ctx)
	if err != nil {
		return checkpoint.Restored{}, err
	}
	defer unlock()
	changes, err := t.Since(ctx, entry)
	if err != nil {
		return checkpoint.Restored{}, err
	}
	for _, change := range t.Log.State().Changes {
		switch {
		case change.Turn < entry:
		case change.Workspace != t.Dir:
			return checkpoint.Restored{}, madeElsewhere(change)
		case change.Late && !force && len(changes.Paths()) > 0:
			return checkpoint.Restored{}, fmt.Errorf("a turn was killed before its end, so its changes cannot be told from edits made since; add --force to restore all of %s", strings.Join(changes.Paths(), ", "))
		}
	}
	restored, err := changes.Restore(ctx)
	if err != nil {
		return restored, err
	}
	return restored, t.Log.Append(transcript.Entry{Undo: entry})
}

// Redo takes back the latest undo or rewind, and returns it. Like [Tracker.Undo], it
// changes nothing if that could lose later edits.
func (t *Tracker) Redo(ctx context.Context) (transcript.Undone, checkpoint.Restored, error) {
	t.closeKilledTurn(ctx)
	all := t.Log.State().Undone
	if len(all) == 0 {
		return transcript.Undone{}, checkpoint.Restored{}, errors.New("there is no undo or rewind to take back")
	}
	undone := all[len(all)-1]
	restored, err := t.makeAgain(ctx, undone.Changes)
	if err != nil {
		return undone, restored, err
	}
	return undone, restored, t.Log.Redo()
}

func (t *Tracker) makeAgain(ctx context.Context, undone []transcript.Change) (checkpoint.Restored, error) {
	var spans []checkpoint.Span
	for _, change := range undone {
		if change.Workspace != t.Dir {
			return checkpoint.Restored{}, madeElsewhere(change)
		}
		if change.After != "" {
			spans = append(spans, spanOf(change))
		}
	}
	if len(spans) == 0 {
		return checkpoint.Restored{}, nil
	}
	unlock, err := t.lock(ctx)
	if err != nil {
		return checkpoint.Restored{}, err
	}
	defer unlock()
	changes, err := t.Store.Changes(ctx, spans...)
	if err != nil {
		return checkpoint.Restored{}, err
	}
	return changes.Reversed().Restore(ctx)
}

func madeElsewhere(change transcript.Change) error {
	return fmt.Errorf("those changes were made in %s; cd there first", change.Workspace)
}
