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
	"path/filepath"
	"slices"
	"sync"
	"syscall"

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
	// idle says that the transcript has the span's end as [transcript.Change.Idle].
	idle bool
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
		t.recordIdle()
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
	if err := t.recordBusy(); err != nil {
		return err
	}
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
