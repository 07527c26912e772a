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

	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// Below these, copying is faster than asking git.
const (
	borrowFromFiles = 200
	borrowFromBytes = 2 << 20
)

// A hurried checkpoint still copies this many files up to this size, which takes
// no time. Otherwise a slow scan would leave even a one-line fix without a copy.
const (
	hurriedFiles    = 200
	hurriedFileSize = 128 << 10
)

// BeginTurn lets pruning remove what only earlier turns needed.
func (s *Store) BeginTurn() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.touched)
	clear(s.held)
}

// Take records the files as they are, as the start of a span.
func (s *Store) Take(ctx context.Context) (ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &taking{store: s, started: time.Now(), pack: s.newPack()}
	defer t.pack.discard()
	defer t.loading.Wait()
	t.loading.Go(func() { t.previous = s.latest() })
	s.watcher.drain() // The scan sees what has changed up to here.
	return t.run(ctx)
}

// TakeNone stands in for [Store.Take] while a turn's calls name all that they change. It
// covers no file until [Store.Include] adds it, and so needs no scan.
func (s *Store) TakeNone() (ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pack := s.newPack()
	defer pack.discard()
	snap := &snapshot{roots: s.config.Roots, entries: []entry{{name: unscanned, flags: opaque}}}
	return s.save(snap, &snapshot{}, pack)
}

// NeedsScan reports whether [Store.TakeNone] will not do before a change to a file. A new
// ignore rule would hide files from the scan that comes later, and only a scan
// borrows from git what is too large to copy.
func NeedsScan(path string) bool {
	if filepath.Base(path) == ".gitignore" {
		return true
	}
	st, err := lstat(path)
	return err == nil && st.size > maxFileSize
}

// A taking is one checkpoint in the making.
type taking struct {
	store   *Store
	started time.Time
	// previous is the latest checkpoint, which says what need not be read again.
	previous *snapshot
	// first is the start of the span that this one ends, if it ends one.
	first *snapshot
	// reports, if set, are all that has changed since previous.
	reports *reports
	// hurry, once it is closed, leaves most files that are still unread without a copy.
	hurry <-chan struct{}
	// loading is the reading that goes on beside a turn's first scan, which
	// does not need previous.
	loading sync.WaitGroup
	// closing is true within a turn, when nothing new is borrowed.
	closing bool
	// including is true when a tool is about to write the files.
	including bool
	// vanished says, for each look of the names that the turn's first checkpoint
	// passed over, whether one of them is gone.
	vanished map[uint64]func() bool
	pack     *pack
	seen     atomic.Int64
	// unwatched says that a covered file can be written from a folder that is not
	// watched: it lies in an ignored one, or has a hard link.
	unwatched atomic.Bool
}

// A pendingFile is one that must be read.
type pendingFile struct {
	*entry
	idSize   int
	borrowed string
}

func (t *taking) run(ctx context.Context) (_ ID, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("take a checkpoint: %w", err)
		}
	}()
	s := t.store
	s.watched = ""
	snap := &snapshot{roots: s.config.Roots}
	if t.closing {
		t.vanished = s.vanishedFrom(t.first)
	}
	for i, root := range snap.roots {
		if slices.Contains(snap.roots[:i], root) || s.spansDisk(root) {
			continue
		}
		lender := s.lenderAt(root)
		if !t.closing {
			t.loading.Go(func() { lender.index() })
		}
		entries, err := t.scan(ctx, root, lender)
		t.loading.Wait()
		if err != nil {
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
		for i := range carried {
			carried[i].flags |= unlisted
		}
		snap.entries = overlay(snap.entries, carried)
		t.unwatched.Store(true)
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	id, err := s.save(snap, t.previous, t.pack)
	if s.watcher.complete() && !t.unwatched.Load() {
		s.watched = id
	}
	return id, err
}

// spansDisk reports whether a root is an added "/", or a folder between that and the
// workspace. A scan of it would take minutes, so only the files that tools write there are covered.
func (s *Store) spansDisk(root string) bool {
	isTop := func(dir string) bool { return dir == filepath.Dir(dir) }
	return root != s.workspace && (isTop(root) || slices.ContainsFunc(s.config.Roots, isTop) && rootOf([]string{root}, s.workspace) != "")
}

// lostFrom lists the names that must be covered, and that the scan passed over.
func (t *taking) lostFrom(snap *snapshot) []string {
	names := slices.Collect(maps.Keys(t.store.included))
	if t.closing {
		pair(t.first.entries, snap.entries, func(old, now *entry) {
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
				e.object = old.object
				e.place = old.place
				e.size = old.size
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
	files := make([]*entry, len(pending))
	total := int64(0)
	for i, file := range pending {
		files[i] = file.entry
		total += file.size
	}
	if len(files) < borrowFromFiles && total < borrowFromBytes {
		return pending
	}
	trusted := !l.mayRecode()
	rest := pending[:0]
	for i, offer := range l.offers(ctx, files) {
		file := pending[i]
		if offer != nil && len(offer.Object) == file.idSize {
			if trusted && file.stamp == stampOf(offer.Changed, offer.Modified, offer.Size) {
				file.object = offer.Object
				file.pack = inGit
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
				if t.hurried() && (i > hurriedFiles || file.size > hurriedFileSize) {
					file.flags |= racy // The next checkpoint reads it.
					continue
				}
				if err := t.store.capture(file.entry, file.idSize, file.borrowed, t.pack, buffer); err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

func (t *taking) hurried() bool {
	select {
	case <-t.hurry:
		return true
	default:
		return false
	}
}
