package changes

import (
	"context"
	"fmt"
	"time"
)

// Once a run is being stopped, its result must follow within five seconds. These
// are the times by which the last checkpoint stops copying, by which it gives up,
// and by which the patch must be whole.
const (
	copyGrace       = time.Second
	checkpointGrace = 2 * time.Second
	// PatchGrace counts from before [Tracker.End].
	PatchGrace = 2500 * time.Millisecond
)

// Graced returns a context that ends some time after ctx does or, if that has
// ended, some time from now.
func Graced(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	graced, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		time.AfterFunc(grace, func() { cancel(context.Cause(ctx)) })
	})
	return graced, func() {
		stop()
		cancel(nil)
	}
}

// Ended is what a turn did to files.
type Ended struct {
	Files []string
	// Ignored and Blocked are the files that its calls made and that no checkpoint
	// covers. They are only looked for for a patch or a commit.
	Ignored, Blocked []string
}

// End closes the running turn. After an error, the workspace holds the only copy
// of its work.
func (t *Tracker) End(ctx context.Context) (Ended, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Without checkpoints, the files that this run's tools wrote are all that is known.
	resumed := t.resumed && (t.turn == nil || t.turn.tracked())
	t.resumed = false
	ended, err := t.endOpenTurn(ctx)
	if err != nil {
		return ended, err
	}
	if err := t.includeEarlierRuns(ctx, &ended, resumed); err != nil {
		t.Notice("checkpoint", fmt.Sprintf("files_changed lacks what the turn changed in an earlier run: %v", err))
	}
	return ended, nil
}

func (t *Tracker) endOpenTurn(ctx context.Context) (Ended, error) {
	ended := Ended{Files: append([]string{}, t.written()...)}
	if t.turn == nil {
		return ended, nil
	}
	defer func() {
		t.Store.StopWatching()
		t.turn.unlock()
		t.turn = nil
	}()
	if !t.turn.tracked() {
		return ended, nil
	}
	if err := t.finish(ctx, &ended); err != nil {
		err = failure(ctx, err)
		// The result may have to give another reason, such as a cap.
		t.Notice("checkpoint", fmt.Sprintf("the turn has no last checkpoint, so files_changed and the patch may lack some of its work, which is in %s: %v", t.Dir, err))
		return ended, err
	}
	return ended, nil
}

func (t *Tracker) finish(ctx context.Context, ended *Ended) error {
	copying, stopCopying := Graced(ctx, copyGrace)
	defer stopCopying()
	ctx, cancel := Graced(ctx, checkpointGrace)
	defer cancel()
	if err := t.reachEnd(ctx, copying); err != nil {
		return err
	}
	if err := t.seal(ctx); err != nil {
		return err
	}
	changes, err := t.Store.Changes(context.WithoutCancel(ctx), t.turn.spans()...)
	if err != nil {
		return err
	}
	ended.Files = changes.Paths()
	if t.exported() {
		ended.Ignored, ended.Blocked, err = t.uncovered(ctx)
	}
	return err
}

// reachEnd takes the turn's last checkpoint. What the system has reported comes
// first, since a stop may leave no time to scan a large workspace.
func (t *Tracker) reachEnd(ctx, copying context.Context) error {
	turn := t.turn
	if turn.behind && turn.running == 0 && !t.staysBusy() {
		t.follow(ctx, copying.Done())
	}
	if turn.behind {
		t.Store.StopWatching()
		return t.catchUp(ctx, copying.Done())
	}
	err := t.prepareScan(copying)
	t.Store.StopWatching() // That takes the system a while, which the scan can use.
	if err == nil {
		err = t.catchUp(copying, nil)
	}
	if copying.Err() != nil {
		return nil // The scan could only have added the rare write that is not reported.
	}
	return err
}
