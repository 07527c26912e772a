package changes

import (
	"context"
	"slices"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// closeKilledTurn takes the checkpoint that a killed run could not. If it fails,
// the turn's span stays open, which those who need it report.
func (t *Tracker) closeKilledTurn(ctx context.Context) {
	all := t.Log.State().Changes
	if len(all) == 0 {
		return
	}
	last := all[len(all)-1]
	if last.After != "" || last.Workspace != t.Dir {
		return
	}
	span := checkpoint.Span{From: checkpoint.ID(last.Before), To: checkpoint.ID(last.Before)}
	var err error
	if span.To, err = t.Store.Advance(ctx, span, nil); err != nil {
		return
	}
	if span.To, err = t.Store.Seal(ctx, span); err != nil {
		return
	}
	if err := t.record(transcript.Checkpoint{ID: string(span.To), AtEnd: true, Late: true}); err != nil {
		return
	}
	if t.Unshared || t.Notice == nil {
		return
	}
	if changes, err := t.Store.Changes(ctx, t.closedSpans(last.Turn)...); err == nil && len(changes.Paths()) > 0 {
		t.Notice("checkpoint", "a turn was killed before its end, so its changes cannot be told from edits made since; "+
			"all changes to these files count as its own, also in a patch: "+Names(changes.Paths()))
	}
}

// includeKilledPart widens the files of a turn that went on after a kill to those of
// the whole turn, since the killed run wrote no result to name them.
func (t *Tracker) includeKilledPart(ctx context.Context, ended *Ended) error {
	ctx, cancel := Graced(ctx, checkpointGrace)
	defer cancel()
	t.closeKilledTurn(ctx)
	state := t.Log.State()
	last := state.LastTurn()
	wasKilled := func(change transcript.Change) bool { return change.Late && change.Turn == last.Entry }
	if last.Status != "" || !slices.ContainsFunc(state.Changes, wasKilled) {
		return nil
	}
	changes, err := t.Since(ctx, last.Entry)
	if err != nil {
		return err
	}
	ended.Files = changes.Paths()
	return nil
}
