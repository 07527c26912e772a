// Package changes follows what a session's turns do to the workspace's files.
//
// A turn that only reads costs nothing here. One that changes something takes
// the workspace's lock and a checkpoint first, and another after each call. Until a
// command runs, those hold only the files that tools write. What changes while no
// call is running is someone else's: it ends the turn's span, and the next call
// starts another. The transcript holds the ends of each span, so undo works after
// a resume.
package changes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// A Tracker serves one session in one workspace. It is safe for concurrent use.
type Tracker struct {
	Store *checkpoint.Store
	Log   *transcript.Log
	Dir   string
	// Notice may be nil in a tracker that only reads past changes.
	Notice func(code, text string)
	// Unshared says that nobody else works in the workspace, which spares the
	// checkpoints between calls.
	Unshared bool
	// ForPatch and ForCommit say in what form the changes are to leave the workspace.
	// A turn then needs its checkpoints, and names what that form leaves out.
	ForPatch, ForCommit bool
	// Busy, if set, reports whether a command runs in the background.
	Busy func() bool

	mu sync.Mutex
	// turn is set from the running turn's first change to its end.
	turn *turn
	// resumed says that an earlier run began the running turn.
	resumed bool
	patch   patchFile
}

// A turn is what is known of the running turn's changes.
type turn struct {
	unlock func()
	// span is the open one. It is empty if the workspace is too large for checkpoints.
	span   checkpoint.Span
	closed []checkpoint.Span
	// running counts the calls that may change any file.
	running int
	// behind says that the span's end may lack changes of the turn's own.
	behind bool
	// narrow says that the span covers only the files that tools have named.
	narrow bool
	// partial says that the span's end rests on the system's reports of changes, which
	// can miss some. One scan of every file makes up for that before changes are read.
	partial bool
	// written stands in for the checkpoints when they cannot be taken.
	written map[string]bool
	// others are the names that changed between its spans.
	others   map[string]bool
	timeline timeline
}

func (t *turn) tracked() bool            { return t.span.From != "" }
func (t *turn) spans() []checkpoint.Span { return append(slices.Clip(t.closed), t.span) }

func (t *Tracker) exported() bool { return t.ForPatch || t.ForCommit }

// needsCheckpoints reports whether the turn's result would be wrong without them. Checks
// need them to notice a weakened test.
func (t *Tracker) needsCheckpoints() bool {
	return t.exported() || len(t.Log.State().LastTurn().Terms.Verify) > 0
}

// Call prepares for a call that may change files. Unless it fails, the caller
// must call done as soon as the call has returned.
func (t *Tracker) Call(ctx context.Context, effect permission.Effect) (done func(), err error) {
	paths := slices.Concat(effect.Writes, effect.Deletes)
	// A file tool says all that it changes, so no other file need be looked at.
	declared := len(paths) > 0 && effect.Command == "" && effect.MCP == "" && !effect.Unknown
	t.mu.Lock()
	if err := t.prepare(ctx, paths, declared); err != nil {
		t.mu.Unlock()
		return nil, failure(ctx, err)
	}
	turn := t.turn
	turn.timeline.startCall()
	if !declared || turn.behind {
		defer t.mu.Unlock()
		return t.run(ctx, func() {}), nil
	}
	// The lock is held until the write is recorded, or a call beside this one
	// would take it for someone else's.
	return func() {
		defer t.mu.Unlock()
		end, err := t.Store.AdvanceOnly(ctx, turn.span, paths)
		if err != nil {
			turn.behind = true // The next checkpoint tries again, and reports a failure.
			return
		}
		turn.span.To = end
		turn.timeline.endCalls()
	}, nil
}

// Check is [Tracker.Call] for a check. What it changes is the turn's too, but
// the ignored files that it makes are not the agent's work.
func (t *Tracker) Check(ctx context.Context) (done func(), err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.prepare(ctx, nil, false); err != nil {
		return nil, failure(ctx, err)
	}
	t.turn.timeline.startCheck()
	return t.run(ctx, t.turn.timeline.endCheck), nil
}

// Hook is [Tracker.Call] for a hook's program, such as a formatter. One that
// runs before the turn's first change is no part of it.
func (t *Tracker) Hook(ctx context.Context) (done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.turn == nil {
		return func() {}
	}
	_ = t.prepare(ctx, nil, false) // The checkpoint at the turn's end reports a failure.
	return t.run(ctx, func() {})
}

// failure makes a checkpoint that cannot be taken end the turn.
func failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w; BLITZ_HOME must be writable and have room", err)
	}
	return streamio.Fail(streamio.Failed, "the turn's changes cannot be recorded: %w", err)
}

// prepare brings the open span up to the moment before a call.
func (t *Tracker) prepare(ctx context.Context, paths []string, declared bool) (err error) {
	// A patch or a commit must know which files git ignores, which takes a scan.
	narrow := declared && !t.exported() && !t.othersUnseen() && !slices.ContainsFunc(paths, checkpoint.NeedsScan)
	switch {
	case t.turn == nil:
		err = t.begin(ctx, narrow)
	case t.turn.narrow && !narrow:
		err = t.widen(ctx)
	case t.turn.behind:
	case declared:
		err = t.leaveOutOthers(ctx, paths)
	default:
		err = t.leaveOutOthers(ctx, nil)
	}
	if err != nil {
		return err
	}
	turn := t.turn
	turn.behind = turn.behind || t.staysBusy()
	for _, path := range paths {
		name, _ := filepath.Rel(t.Dir, path)
		turn.written[filepath.ToSlash(name)] = true
	}
	if len(paths) == 0 || !turn.tracked() {
		return nil
	}
	start, err := t.Store.Include(ctx, turn.span.From, paths...)
	if err != nil || start == turn.span.From {
		return err
	}
	turn.span.From = start
	return t.recordStart(start)
}

// staysBusy reports whether changes between calls count as the turn's.
func (t *Tracker) staysBusy() bool { return t.othersUnseen() || !t.turn.tracked() }

// othersUnseen reports whether nobody else works here, or a command of ours may at any time.
func (t *Tracker) othersUnseen() bool { return t.Unshared || (t.Busy != nil && t.Busy()) }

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
		now, _, err = t.Store.Follow(ctx, turn.span)
	}
	if err != nil {
		return err
	}
	if err := t.claimUnreported(ctx, now); err != nil {
		return err
	}
	others, err := t.Store.Differing(turn.span.To, now)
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

// claimUnreported moves a partial span's end past the writes that the system did not
// report and a later checkpoint has come upon. They would pass for someone else's.
func (t *Tracker) claimUnreported(ctx context.Context, later checkpoint.ID) error {
	turn := t.turn
	if !turn.partial {
		return nil
	}
	paths, err := t.Store.Unreported(turn.span.To, later)
	if err != nil || len(paths) == 0 {
		return err
	}
	end, err := t.Store.AdvanceOnly(ctx, turn.span, paths)
	if err != nil {
		return err
	}
	turn.span.To = end
	return nil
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
			t.follow(ctx)
		}
	}
}

// follow moves the span's end past the calls that have just ended, without a scan if it can.
func (t *Tracker) follow(ctx context.Context) {
	turn := t.turn
	turn.timeline.endCalls()
	end, partial, err := t.Store.Follow(ctx, turn.span)
	if err != nil {
		return // The next checkpoint tries again, and reports a failure.
	}
	turn.span.To = end
	turn.behind = false
	turn.partial = partial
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
