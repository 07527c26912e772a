package changes

import (
	"context"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// recordIdle notes the span's end when the last call has returned. Should the run be
// killed before the next, whatever changes after this is known to be someone else's.
func (t *Tracker) recordIdle() {
	t.turn.idle = true
	_ = t.record(transcript.Checkpoint{ID: string(t.turn.span.To), Idle: true}) // The log's next entry reports a failure.
}

// recordBusy takes that back before a call.
func (t *Tracker) recordBusy() error {
	if t.turn == nil || !t.turn.idle {
		return nil
	}
	t.turn.idle = false
	return t.record(transcript.Checkpoint{Idle: true})
}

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
	if last.Idle != "" {
		end, err := t.Store.Seal(ctx, checkpoint.Span{From: checkpoint.ID(last.Before), To: checkpoint.ID(last.Idle)})
		if err == nil {
			_ = t.record(transcript.Checkpoint{ID: string(end), AtEnd: true})
			return
		}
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

// SpansOfKilled returns the spans of another session from an entry on, ending the one
// that a kill left open. That session's transcript stays as it is.
func (t *Tracker) SpansOfKilled(ctx context.Context, killed *transcript.History, entry int) []checkpoint.Span {
	other := &Tracker{Store: t.Store, Log: transcript.InMemory(killed, killed.State.Identity), Dir: t.Dir}
	other.closeKilledTurn(ctx)
	return other.closedSpans(entry)
}

// Resume says that the transcript's latest turn goes on.
func (t *Tracker) Resume() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.resumed = true
}

// includeEarlierRuns makes the files of a resumed turn those of the whole turn. Otherwise they
// would lack what an earlier run changed, and name what this one has only taken back.
func (t *Tracker) includeEarlierRuns(ctx context.Context, ended *Ended, resumed bool) error {
	ctx, cancel := Graced(ctx, checkpointGrace)
	defer cancel()
	t.closeKilledTurn(ctx)
	if !resumed {
		return nil
	}
	changes, err := t.Since(ctx, t.Log.State().LastTurn().Entry)
	if err != nil {
		return err
	}
	ended.Files = changes.Paths()
	return nil
}
