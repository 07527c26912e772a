package checkpoint

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// Advance returns a new end for a span: the files as they are now, covering all
// that its start covers. Once hurry, which may be nil, is closed, the remaining
// files, which are the largest, go without a copy.
func (s *Store) Advance(ctx context.Context, span Span, hurry <-chan struct{}) (ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.continuing(span)
	if err != nil {
		return "", err
	}
	defer t.pack.discard()
	t.hurry = hurry
	s.watcher.drain() // The scan sees what has changed up to here.
	return t.run(ctx)
}

// AdvanceOnly is [Store.Advance] for the files at some absolute paths. It takes
// all others to be as they were at the span's end, and so needs no scan.
func (s *Store) AdvanceOnly(ctx context.Context, span Span, paths []string) (ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.continuing(span)
	if err != nil {
		return "", err
	}
	defer t.pack.discard()
	var found []entry
	for _, e := range t.inspectAll(s.namesOf(paths)) {
		old, known := s.stateIn(t.previous, e.name)
		if known && !old.exists() && !e.exists() {
			continue
		}
		if known && e.isDir() {
			e.flags = e.flags&^opaque | old.flags&opaque
		}
		if find(t.first.entries, e.name) == nil {
			e.flags |= old.flags & adopted
		}
		found = append(found, e)
	}
	id, err := t.amend(ctx, found)
	s.passWatch(span.To, id)
	return id, err
}

// Include makes a span's start cover files that a tool is about to write, given
// by absolute path, even if they are ignored. It returns the id to use from then
// on, which is the same unless it had to add something.
func (s *Store) Include(ctx context.Context, id ID, paths ...string) (ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.continuing(Span{From: id, To: id})
	if err != nil {
		return id, err
	}
	defer t.pack.discard()
	t.including = true
	names := s.namesOf(paths)
	for _, name := range names {
		s.included[name] = true
	}
	extended, err := t.amend(ctx, t.inspectAll(slices.DeleteFunc(names, func(name string) bool {
		e, known := s.stateIn(t.previous, name)
		passedOver := e.hasContent() && e.pack == "" && t.pack.fits(e.size)
		return known && !passedOver
	})))
	if extended != id {
		s.watched = "" // What it added may lie in a folder that is not watched.
	}
	return cmp.Or(extended, id), err
}

// Seal returns the end of a finished span, with the earlier content of the changed
// files copied from git, so that it holds both sides of every change.
func (s *Store) Seal(ctx context.Context, span Span) (ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.continuing(span)
	if err != nil {
		return "", err
	}
	defer t.pack.discard()
	s.hold(t.previous)
	rescued := t.rescue(ctx)
	if len(rescued) == 0 {
		return span.To, nil
	}
	sealed := &snapshot{roots: t.previous.roots, entries: t.previous.entries, rescued: rescued}
	id, err := s.save(sealed, t.previous, t.pack)
	if err == nil {
		s.hold(sealed)
		s.passWatch(span.To, id)
	}
	return id, err
}

// Differing lists what was created, changed or deleted between two checkpoints. A
// new ignored name counts, since a tool could yet cover it.
func (s *Store) Differing(from, to ID) (names []string, err error) {
	if from == to {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier, later, err := s.loadEnds(Span{From: from, To: to})
	if err != nil {
		return nil, err
	}
	pair(earlier.entries, later.entries, func(old, now *entry) {
		if old != nil && now != nil && *old == *now {
			return
		}
		name := cmp.Or(old, now).name
		before, knownBefore := s.stateIn(earlier, name)
		after, knownAfter := s.stateIn(later, name)
		if knownBefore && (knownAfter || after.exists() && !before.exists()) && !before.same(&after) {
			names = append(names, name)
		}
	})
	return names, nil
}

func (s *Store) loadEnds(span Span) (from, to *snapshot, err error) {
	if from, err = s.load(span.From); err != nil {
		return nil, nil, err
	}
	to, err = s.load(span.To)
	return from, to, err
}

// continuing starts a checkpoint that follows a span's end.
func (s *Store) continuing(span Span) (*taking, error) {
	first, previous, err := s.loadEnds(span)
	if err != nil {
		return nil, err
	}
	s.hold(first)
	return &taking{store: s, started: time.Now(), closing: true, first: first, previous: previous, pack: s.newPack()}, nil
}

// namesOf returns the names that writing or deleting some paths can change.
func (s *Store) namesOf(paths []string) (names []string) {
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
	return names
}

// amend saves the previous checkpoint with some entries added or replaced.
func (t *taking) amend(ctx context.Context, entries []entry) (ID, error) {
	s := t.store
	if err := t.captureAll(ctx, t.unchangedOrPending(entries, s.lenderAt(s.workspace))); err != nil {
		return "", err
	}
	isNews := func(e entry) bool {
		old := find(t.previous.entries, e.name)
		return old == nil || *old != e
	}
	if !slices.ContainsFunc(entries, isNews) {
		return t.previous.id, nil
	}
	amended := &snapshot{roots: t.previous.roots, entries: overlay(t.previous.entries, entries)}
	for i := range t.previous.entries {
		t.pack.keep(t.previous.entries[i].pack)
	}
	return s.save(amended, t.previous, t.pack)
}

// rescue copies from git the earlier content of the files that changed in the span.
func (t *taking) rescue(ctx context.Context) (rescued []entry) {
	var total int64
	pair(t.first.entries, t.previous.entries, func(old, now *entry) {
		if old != nil && old.pack == inGit && (now == nil || now.object != old.object) && old.size <= maxFileSize && t.pack.fits(total) {
			rescued = append(rescued, *old)
			total += old.size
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
