// Package changes follows what a session's turns do to the workspace's files.
//
// A turn that only reads costs nothing here. One that changes something takes
// the workspace's lock and a checkpoint first, and another checkpoint at its
// end; the transcript holds both, so undo works after a resume.
package changes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/runner/checkpoint"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// endGrace is how long the last checkpoint may take once its turn is cancelled.
const endGrace = 1500 * time.Millisecond

// A Tracker serves one session in one workspace. It is safe for concurrent use.
type Tracker struct {
	Store  *checkpoint.Store
	Log    *transcript.Log
	Dir    string
	Notice func(code, text string)

	mu sync.Mutex
	// unlock is set from the running turn's first change to its end.
	unlock func()
	before checkpoint.ID
	// written stands in for the checkpoints when they cannot be taken.
	written map[string]bool
}

// Before prepares for an action that may change files.
func (t *Tracker) Before(ctx context.Context, effect permission.Effect) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	paths := slices.Concat(effect.Writes, effect.Deletes)
	id, err := t.before, error(nil)
	if t.unlock == nil {
		if t.unlock, err = t.lock(ctx); err != nil {
			return err
		}
		t.written = map[string]bool{}
		t.closeKilledTurn(ctx)
		id, err = t.Store.Take(ctx, "")
	}
	if err == nil && id != "" && len(paths) > 0 {
		id, err = t.Store.Include(ctx, id, paths...)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for _, path := range paths {
		name, _ := filepath.Rel(t.Dir, path)
		t.written[filepath.ToSlash(name)] = true
	}
	if err != nil {
		t.untracked(err)
	} else if id != t.before {
		t.before = id
		return t.Log.Append(transcript.Entry{Checkpoint: &transcript.Checkpoint{ID: string(id), Workspace: t.Dir}})
	}
	return nil
}

func (t *Tracker) lock(ctx context.Context) (func(), error) {
	unlock, err := t.Store.Lock(ctx, func() {
		t.Notice("waiting", "another run is changing files in this workspace, so this one waits; use --worktree to work side by side")
	})
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, &streamio.Failure{Status: streamio.Failed, Err: err}
	}
	return unlock, nil
}

func (t *Tracker) untracked(err error) {
	t.Notice("checkpoint", fmt.Sprintf("no checkpoint could be taken, so undo and files_changed may miss changes of this turn: %v", err))
}

// closeKilledTurn takes the checkpoint that a killed run could not.
func (t *Tracker) closeKilledTurn(ctx context.Context) {
	all := t.Log.State().Changes
	if len(all) == 0 {
		return
	}
	if last := all[len(all)-1]; last.After == "" && last.Workspace == t.Dir {
		if id, err := t.Store.Take(ctx, checkpoint.ID(last.Before)); err == nil {
			_ = t.Log.Append(transcript.Entry{Checkpoint: &transcript.Checkpoint{ID: string(id), Workspace: t.Dir, AtEnd: true, Late: true}})
		}
	}
}

// SoFar returns the files that the running turn has changed.
func (t *Tracker) SoFar(ctx context.Context) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	paths, _ := t.compare(ctx)
	return paths
}

// End closes the running turn, and returns the files that it changed.
func (t *Tracker) End(ctx context.Context) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.unlock == nil {
		return []string{}
	}
	graced, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(endGrace, cancel) })()
	paths, after := t.compare(graced)
	if after != "" {
		// The turn's own last entry finds a log that cannot be written.
		_ = t.Log.Append(transcript.Entry{Checkpoint: &transcript.Checkpoint{ID: string(after), Workspace: t.Dir, AtEnd: true}})
	}
	t.unlock()
	t.unlock, t.before, t.written = nil, "", nil
	return append([]string{}, paths...)
}

func (t *Tracker) compare(ctx context.Context) ([]string, checkpoint.ID) {
	if t.before != "" {
		var changes *checkpoint.Changes
		now, err := t.Store.Take(ctx, t.before)
		if err == nil {
			changes, err = t.Store.Changes(ctx, checkpoint.Span{From: t.before, To: now})
		}
		if err == nil {
			return changes.Paths(), now
		}
		t.untracked(err)
	}
	return slices.Sorted(maps.Keys(t.written)), ""
}

// Since returns the net changes of the turn that began at an entry and of all
// later ones, in this workspace. Zero means the whole session.
func (t *Tracker) Since(ctx context.Context, entry int) (*checkpoint.Changes, error) {
	t.closeKilledTurn(ctx)
	var spans []checkpoint.Span
	for _, change := range t.Log.State().Changes {
		if change.Turn >= entry && change.Workspace == t.Dir && change.After != "" {
			spans = append(spans, checkpoint.Span{From: checkpoint.ID(change.Before), To: checkpoint.ID(change.After)})
		}
	}
	return t.Store.Changes(ctx, spans...)
}

// Patch returns the session's changes in the form that git apply takes.
func (t *Tracker) Patch(ctx context.Context) ([]byte, error) {
	changes, err := t.Since(ctx, 0)
	if err != nil {
		return nil, err
	}
	patch, omitted, err := changes.Patch(ctx)
	if len(omitted) > 0 {
		t.Notice("patch", "the patch leaves out what is too large or outside the repository: "+strings.Join(omitted, ", "))
	}
	return patch, err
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
			return checkpoint.Restored{}, fmt.Errorf("those changes were made in %s; cd there first", change.Workspace)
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
