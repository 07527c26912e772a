package changes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

func (t *Tracker) begin(ctx context.Context, narrow bool) error {
	unlock, err := t.lock(ctx)
	if err != nil {
		return err
	}
	t.closeKilledTurn(ctx)
	t.Store.BeginTurn()
	began := time.Now()
	id, err := t.take(ctx, narrow)
	if err == nil {
		err = t.recordStart(id)
	}
	if err != nil {
		t.Store.StopWatching()
		unlock()
		return err
	}
	t.turn = &turn{
		unlock:   unlock,
		span:     checkpoint.Span{From: id, To: id},
		narrow:   narrow,
		written:  map[string]bool{},
		others:   map[string]bool{},
		timeline: timeline{began: began},
	}
	if t.Store.HasUncoveredFolder(id) {
		t.turn.timeline.quiet = began
	}
	return nil
}

// take makes the checkpoint that starts a span. It returns no id if the workspace is too large.
func (t *Tracker) take(ctx context.Context, narrow bool) (id checkpoint.ID, err error) {
	if narrow {
		id, err = t.Store.TakeNone()
	} else {
		if !t.Unshared {
			t.Store.Watch()
		}
		id, err = t.Store.Take(ctx)
	}
	if err == nil {
		return id, nil
	}
	t.Store.StopWatching()
	if errors.Is(err, checkpoint.ErrTooLarge) && !t.needsCheckpoints() {
		t.Notice("checkpoint", fmt.Sprintf("no checkpoint could be taken, so undo and files_changed may miss changes of this turn: %v", err))
		return "", nil
	}
	return "", err
}

// widen ends a narrow span, and starts one that covers every file.
func (t *Tracker) widen(ctx context.Context) error {
	turn := t.turn
	if err := t.catchUp(ctx, nil); err != nil {
		return err
	}
	// The span stays open during the scan, so that a run killed then is known to have been.
	id, err := t.take(ctx, false)
	if err != nil {
		return err
	}
	if err := t.seal(ctx); err != nil {
		return err
	}
	turn.narrow = false
	return t.startSpan(id)
}

// startSpan opens a span after the one that has just been sealed.
func (t *Tracker) startSpan(from checkpoint.ID) error {
	t.turn.closed = append(t.turn.closed, t.turn.span)
	t.turn.span = checkpoint.Span{From: from, To: from}
	return t.recordStart(from)
}

func (t *Tracker) recordStart(id checkpoint.ID) error {
	if id == "" {
		return nil
	}
	return t.record(transcript.Checkpoint{ID: string(id)})
}

func (t *Tracker) lock(ctx context.Context) (func(), error) {
	return t.Store.Lock(ctx, func() {
		t.Notice("waiting", "another run is changing files in this workspace, so this one waits; use --worktree to work side by side")
	})
}

func (t *Tracker) record(c transcript.Checkpoint) error {
	c.Workspace = t.Dir
	return t.Log.Append(transcript.Entry{Checkpoint: &c})
}

// leaveOutOthers takes a checkpoint between two calls, of some paths or, given none,
// of all. If it differs from the one after the last call, a new span starts with it.
func (t *Tracker) leaveOutOthers(ctx context.Context, only []string) (err error) {
	turn := t.turn
	var now checkpoint.ID
	if only != nil {
		now, err = t.Store.AdvanceOnly(ctx, turn.span, only)
	} else {
		t.Store.Watch()
		now, _, err = t.Store.Follow(ctx, turn.span, nil)
	}
	if err != nil {
		return err
	}
	others, err := t.changedByOthers(ctx, now)
	if err != nil {
		return err
	}
	if len(others) == 0 {
		turn.span.To = now
		return nil
	}
	for _, name := range others {
		turn.others[name] = true
	}
	if err := t.seal(ctx); err != nil {
		return err
	}
	return t.startSpan(now)
}

// changedByOthers lists what differs between the span's end and a later checkpoint. If
// the end is partial, a write that the system did not report is the turn's own: the
// end moves past it.
func (t *Tracker) changedByOthers(ctx context.Context, later checkpoint.ID) ([]string, error) {
	turn := t.turn
	names, err := t.Store.Differing(turn.span.To, later)
	if err != nil || !turn.partial {
		return names, err
	}
	own := t.Store.Unreported(names)
	if len(own) == 0 {
		return names, nil
	}
	end, err := t.Store.AdvanceOnly(ctx, turn.span, own)
	if err != nil {
		return nil, err
	}
	turn.span.To = end
	return t.Store.Differing(end, later)
}

// seal records the end of the open span.
func (t *Tracker) seal(ctx context.Context) error {
	end, err := t.Store.Seal(ctx, t.turn.span)
	if err != nil {
		return err
	}
	t.turn.span.To = end
	return t.record(transcript.Checkpoint{ID: string(end), AtEnd: true})
}

// run counts something that may change any file as running, until done.
func (t *Tracker) run(ctx context.Context, ended func()) (done func()) {
	turn := t.turn
	turn.running++
	turn.behind = true
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		turn.running--
		ended()
		if t.turn == turn && turn.running == 0 && !t.staysBusy() {
			t.follow(ctx, nil)
		}
	}
}

// follow moves the span's end past the calls that have just ended, without a scan if it can.
func (t *Tracker) follow(ctx context.Context, hurry <-chan struct{}) {
	turn := t.turn
	turn.timeline.endCalls()
	if ctx.Err() != nil {
		return // To try and fail would make the turn's end start with a scan.
	}
	end, partial, err := t.Store.Follow(ctx, turn.span, hurry)
	if err != nil {
		return // The next checkpoint tries again, and reports a failure.
	}
	turn.span.To = end
	turn.behind = false
	turn.partial = partial
	t.recordIdle()
}

// prepareScan has the next checkpoint scan every file, if the span's end is partial.
// What someone else has changed since the last call is left out first.
func (t *Tracker) prepareScan(ctx context.Context) error {
	turn := t.turn
	if turn.behind || !turn.partial {
		return nil
	}
	if err := t.leaveOutOthers(ctx, nil); err != nil {
		return err
	}
	turn.behind = true
	return nil
}

// catchUp moves the span's end past all that the turn has changed.
func (t *Tracker) catchUp(ctx context.Context, hurry <-chan struct{}) error {
	if err := t.prepareScan(ctx); err != nil {
		return err
	}
	turn := t.turn
	if !turn.behind || !turn.tracked() {
		return nil
	}
	idle := turn.running == 0 && !t.staysBusy()
	if idle {
		turn.timeline.endCalls()
	}
	end, err := t.Store.Advance(ctx, turn.span, hurry)
	if err != nil {
		return err
	}
	turn.span.To = end
	turn.behind = !idle
	turn.partial = false
	return nil
}
