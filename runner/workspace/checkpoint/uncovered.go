package checkpoint

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"
)

// fewFiles is the most files of a new folder that are named one by one.
const fewFiles = 10

// An Origin tells the files that some work made from all others.
type Origin struct {
	// Began is when the work did, and Made says whether a file that last changed
	// at some later time is its own.
	Began time.Time
	Made  func(changed time.Time) bool
	// Others are the names that someone else is known to have made or changed.
	Others map[string]bool
	// AllIgnored adds the ignored files that are covered, because a tool wrote them.
	AllIgnored bool
}

// Uncovered lists, sorted, the files that some work made during a span and that
// its end does not cover: the ignored ones, and the blocked ones. A name that ends
// in a slash is a new folder, and stands for all in it.
func (s *Store) Uncovered(ctx context.Context, span Span, origin Origin) (ignored, blocked []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	from, to, err := s.loadEnds(span)
	if err != nil {
		return nil, nil, err
	}
	w := &uncoveredWalk{ctx: ctx, store: s, from: from, to: to, origin: origin}
	for i := range to.entries {
		e := &to.entries[i]
		if e.flags&(opaque|unlisted) == 0 || s.pathOf(e.name) == s.dir {
			continue
		}
		if parent := find(to.entries, parentOf(e.name)); parent != nil && parent.flags&opaque != 0 {
			continue // The walk of its parent reaches it.
		}
		if st, err := lstat(s.pathOf(e.name)); err == nil {
			w.visit(e.name, st, false)
		}
	}
	slices.Sort(w.ignored)
	slices.Sort(w.blocked)
	return w.ignored, w.blocked, context.Cause(ctx)
}

// HasUncoveredFolder reports whether a checkpoint passed over a folder, in which
// only their times tell new files from old ones.
func (s *Store) HasUncoveredFolder(id ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	snap, err := s.load(id)
	return err == nil && slices.ContainsFunc(snap.entries, func(e entry) bool { return e.isDir() && e.flags&opaque != 0 })
}

type uncoveredWalk struct {
	ctx      context.Context
	store    *Store
	from, to *snapshot
	origin   Origin

	ignored, blocked []string
}

// visit adds what the work made at a name, and reports whether that is all there is.
func (w *uncoveredWalk) visit(name string, st status, isNew bool) (whole bool) {
	before, known := w.store.stateIn(w.from, name)
	existed := before.exists()
	isNew = isNew || known && !existed
	if st.mode.IsDir() {
		return w.visitFolder(name, st, existed, isNew)
	}
	now := find(w.to.entries, name)
	covered := now != nil && now.hasContent() && !w.origin.AllIgnored
	if existed || covered || st.mode&os.ModeIrregular != 0 || w.origin.Others[name] || !w.made(st, isNew) {
		return false
	}
	if w.store.blocked(w.store.pathOf(name)) {
		w.blocked = append(w.blocked, name)
		return false
	}
	w.ignored = append(w.ignored, name)
	return true
}

// made takes a name that the checkpoints prove new to be the work's, even if
// the file system's clock is behind.
func (w *uncoveredWalk) made(st status, isNew bool) bool {
	changed := time.Unix(0, st.changed)
	if changed.Before(w.origin.Began) {
		return isNew
	}
	return w.origin.Made(changed)
}

func (w *uncoveredWalk) visitFolder(name string, st status, existed, isNew bool) (whole bool) {
	path := w.store.pathOf(name)
	if w.ctx.Err() != nil || strings.HasSuffix("/"+name, "/.git/") && !isNew {
		return false
	}
	if w.store.blocked(path) {
		if isNew && w.made(st, isNew) {
			w.blocked = append(w.blocked, name)
		}
		return false
	}
	// No file is new in a folder that has not changed, which spares a call for each.
	changed := isNew || !time.Unix(0, st.changed).Before(w.origin.Began)
	children, err := os.ReadDir(path)
	if err != nil && isNew {
		w.ignored = append(w.ignored, name)
		return true
	}
	start := len(w.ignored)
	whole = changed && !existed && err == nil
	for _, child := range children {
		if !changed && !child.IsDir() {
			continue
		}
		below := name + child.Name()
		st, err := lstat(w.store.pathOf(below))
		if st.mode.IsDir() {
			below += "/"
		}
		if err == nil && !w.visit(below, st, isNew) {
			whole = false
		}
	}
	found := w.ignored[start:]
	hasFolder := slices.ContainsFunc(found, func(name string) bool { return strings.HasSuffix(name, "/") })
	if whole && (len(found) > fewFiles || hasFolder) {
		w.ignored = append(w.ignored[:start], name)
	}
	return whole
}
