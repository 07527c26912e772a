package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/blitz-runner/blitz/runner/git"
	"github.com/blitz-runner/blitz/runner/pathpolicy"
)

// Below these, copying is faster than asking git.
const (
	borrowFromFiles = 200
	borrowFromBytes = 2 << 20
)

// Take records the files as they are now. Before a turn's first change, since is
// empty. At its end, since is the turn's first checkpoint: the new one then
// covers all that it covers, and holds both sides of every change.
func (s *Store) Take(ctx context.Context, since ID) (ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &taking{store: s, started: time.Now(), closing: since != "", pack: s.newPack()}
	defer t.pack.discard()
	defer t.loading.Wait()
	var err error
	if !t.closing {
		t.loading.Go(func() { t.previous = s.latest() })
	} else if t.previous, err = s.load(since); err != nil {
		return "", err
	}
	id, err := t.run(ctx)
	if err != nil {
		return "", fmt.Errorf("take a checkpoint: %w", err)
	}
	return id, nil
}

// Include makes a turn's first checkpoint cover files that a tool is about to
// write, given by absolute path, even if they are ignored. It returns the id to
// use from then on, which is the same unless it had to add something.
func (s *Store) Include(ctx context.Context, id ID, paths ...string) (ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	previous, err := s.load(id)
	if err != nil {
		return id, err
	}
	t := &taking{store: s, started: time.Now(), closing: true, including: true, previous: previous, pack: s.newPack()}
	defer t.pack.discard()
	var names []string
	for _, path := range paths {
		// A write goes through a link, and a deletion removes the link itself.
		for _, path := range []string{pathpolicy.Resolve(path), filepath.Join(pathpolicy.Resolve(filepath.Dir(path)), filepath.Base(path))} {
			name := s.nameOf(path)
			names = append(names, name)
			for dir := parentOf(name); dir != ""; dir = parentOf(dir) {
				names = append(names, dir)
			}
		}
	}
	for _, name := range names {
		s.included[name] = true
	}
	added := t.inspectAll(slices.DeleteFunc(names, func(name string) bool {
		e, known := s.stateIn(previous, name)
		passedOver := e.hasContent() && e.pack == "" && t.pack.fits(e.size)
		return known && !passedOver
	}))
	if len(added) == 0 {
		return id, nil
	}
	if err := t.captureAll(ctx, t.unchangedOrPending(added, s.lenderAt(s.workspace))); err != nil {
		return id, err
	}
	extended, err := s.save(&snapshot{roots: previous.roots, entries: overlay(previous.entries, added)}, previous, t.pack)
	return cmp.Or(extended, id), err
}

// A taking is one checkpoint in the making.
type taking struct {
	store    *Store
	started  time.Time
	previous *snapshot
	// loading is the reading that goes on beside a turn's first scan, which
	// does not need previous.
	loading sync.WaitGroup
	// closing is true at the end of a turn, when nothing new is borrowed.
	closing bool
	// including is true when a tool is about to write the files.
	including bool
	// vanished says, for each look of the names that the turn's first checkpoint
	// passed over, whether one of them is gone.
	vanished map[uint64]func() bool
	pack     *pack
	seen     atomic.Int64
}

// A pendingFile is one that must be read.
type pendingFile struct {
	*entry
	idSize   int
	borrowed string
}

func (t *taking) run(ctx context.Context) (ID, error) {
	s := t.store
	snap := &snapshot{roots: s.config.Roots}
	if t.closing {
		t.vanished = s.vanishedFrom(t.previous)
	}
	for i, root := range snap.roots {
		if slices.Contains(snap.roots[:i], root) {
			continue
		}
		lender := s.lenderAt(root)
		if !t.closing {
			t.loading.Go(func() { lender.index() })
		}
		entries, err := t.scan(ctx, root, lender)
		if t.loading.Wait(); err != nil {
			return "", err
		}
		if err := t.captureAll(ctx, t.borrow(ctx, t.unchangedOrPending(entries, lender), lender)); err != nil {
			return "", err
		}
		if i == 0 {
			snap.entries = entries
		} else {
			snap.entries = overlay(snap.entries, entries)
		}
	}
	if carried := t.inspectAll(t.lostFrom(snap)); len(carried) > 0 {
		if err := t.captureAll(ctx, t.unchangedOrPending(carried, s.lenderAt(s.workspace))); err != nil {
			return "", err
		}
		snap.entries = overlay(snap.entries, carried)
	}
	if t.closing {
		snap.rescued = t.rescue(ctx, snap)
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return s.save(snap, t.previous, t.pack)
}

// lostFrom lists the names that must be covered, and that the scan passed over.
func (t *taking) lostFrom(snap *snapshot) []string {
	names := slices.Collect(maps.Keys(t.store.included))
	if t.closing {
		pair(t.previous.entries, snap.entries, func(old, now *entry) {
			if old != nil && (old.flags&opaque == 0 || old.isDir()) && (now == nil || now.flags&opaque != 0) {
				names = append(names, old.name)
			}
		})
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, known := t.store.stateIn(snap, name)
		return known
	})
}

// inspectAll describes single names, apart from those that no checkpoint may hold.
func (t *taking) inspectAll(names []string) (entries []entry) {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		path := t.store.pathOf(name)
		if rootOf(t.store.config.Roots, path) == "" || strings.Contains("/"+name+"/", "/.git/") || t.store.blocked(path) {
			continue
		}
		if e, _, err := t.store.inspect(name, t.started); err == nil {
			if e.isDir() && e.exists() {
				e.flags |= opaque
			}
			entries = append(entries, e)
		}
	}
	return entries
}

// unchangedOrPending completes the entries that are as the previous checkpoint
// found them, and returns the other files.
func (t *taking) unchangedOrPending(entries []entry, l *lender) (pending []pendingFile) {
	idSize := l.idSize()
	pending = make([]pendingFile, 0, max(0, len(entries)-len(t.previous.entries)))
	pair(t.previous.entries, entries, func(old, e *entry) {
		if e == nil || !e.hasContent() {
			return
		}
		file := pendingFile{entry: e, idSize: idSize}
		if old != nil && old.object != "" {
			file.idSize = len(old.object)
			if old.stamp == e.stamp && old.flags&racy == 0 && t.available(old, l) {
				e.object, e.place, e.size = old.object, old.place, old.size
				return
			}
			if old.pack == inGit && t.available(old, l) {
				file.borrowed = old.object
			}
		} else if old != nil && old.hasContent() && old.stamp == e.stamp && old.flags&racy == 0 && !t.including {
			return // trying again at every checkpoint would outgrow the store
		}
		pending = append(pending, file)
	})
	return pending
}

// available reports whether content is still where an entry says. Git keeps an
// object for as long as the index names it.
func (t *taking) available(e *entry, l *lender) bool {
	if e.pack != inGit {
		return t.pack.keep(e.pack)
	}
	if t.closing {
		return true // only the next turn can need it, and that asks again
	}
	var tracked *git.IndexEntry
	if strings.HasPrefix(e.name, l.prefix) {
		tracked = l.tracked(e.name)
	}
	return tracked != nil && tracked.Object == e.object
}

// borrow completes the files that git holds byte for byte, and returns the rest.
func (t *taking) borrow(ctx context.Context, pending []pendingFile, l *lender) []pendingFile {
	if t.closing || l.repo == nil {
		return pending
	}
	files, total := make([]*entry, len(pending)), int64(0)
	for i, file := range pending {
		files[i], total = file.entry, total+file.size
	}
	if len(files) < borrowFromFiles && total < borrowFromBytes {
		return pending
	}
	trusted, rest := !l.mayRecode(), pending[:0]
	for i, offer := range l.offers(ctx, files) {
		file := pending[i]
		if offer != nil && len(offer.Object) == file.idSize {
			if trusted && file.stamp == stampOf(offer.Changed, offer.Modified, offer.Size) {
				file.object, file.pack = offer.Object, inGit
				continue
			}
			file.borrowed = offer.Object
		}
		rest = append(rest, file)
	}
	return rest
}

func (t *taking) captureAll(ctx context.Context, pending []pendingFile) error {
	if len(pending) == 0 {
		return nil
	}
	for i := range t.previous.entries {
		if e := &t.previous.entries[i]; e.pack != inGit && e.pack != "" && t.pack.keep(e.pack) {
			t.pack.places[e.object] = e.place
		}
	}
	// When the budget runs out, it is the largest files that go without a copy.
	slices.SortFunc(pending, func(a, b pendingFile) int { return cmp.Compare(a.size, b.size) })
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), 1+len(pending)/32) {
		group.Go(func() error {
			buffer := make([]byte, 32<<10)
			for i := next.Add(1); i <= int64(len(pending)) && ctx.Err() == nil; i = next.Add(1) {
				file := pending[i-1]
				if err := t.store.capture(file.entry, file.idSize, file.borrowed, t.pack, buffer); err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

// rescue copies from git the earlier content of the files that changed.
func (t *taking) rescue(ctx context.Context, snap *snapshot) (rescued []entry) {
	var total int64
	pair(t.previous.entries, snap.entries, func(old, now *entry) {
		if old != nil && old.pack == inGit && (now == nil || now.object != old.object) && old.size <= maxFileSize && t.pack.fits(total) {
			rescued, total = append(rescued, *old), total+old.size
		}
	})
	wanted := make([]*entry, len(rescued))
	for i := range rescued {
		wanted[i] = &rescued[i]
	}
	// What cannot be had now stays borrowed, and is reported if it is ever needed.
	_ = t.store.fetch(ctx, wanted, t.pack)
	return slices.DeleteFunc(rescued, func(e entry) bool { return e.pack == inGit })
}
