package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
)

// A Span is a stretch of a turn in which nobody else changed a file: the
// checkpoints at its start and at its end.
type Span struct{ From, To ID }

// Changes is the net effect of some turns on the files.
type Changes struct {
	// Mask, if set, rewrites the two versions of each file for a patch or a diff.
	Mask func(name, before, after string) (string, string)

	store *Store
	// list is sorted by name, so a folder comes before what it holds.
	list []change
}

type change struct {
	before, after entry
	// foreign are the changes that someone else made to the file between the spans.
	foreign []change
}

func (c *change) name() string { return c.before.name }

// recorded is false if a side's content was too large to copy, or unreadable.
func (c *change) recorded() bool { return kept(&c.before) && kept(&c.after) }

func kept(e *entry) bool { return !e.hasContent() || e.pack != "" }

// Changes compares the ends of each span, oldest span first. A file that only
// changed between two spans is no part of it.
func (s *Store) Changes(ctx context.Context, spans ...Span) (*Changes, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	net := map[string]change{}
	for _, span := range spans {
		if span.From == span.To {
			continue
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		list, err := s.changesIn(span)
		if err != nil {
			return nil, err
		}
		for _, c := range list {
			if earlier, ok := net[c.name()]; ok {
				c.foreign = earlier.foreign
				if !earlier.after.same(&c.before) {
					c.foreign = append(c.foreign, change{before: earlier.after, after: c.before})
				}
				c.before = earlier.before
				c.after.flags |= earlier.after.flags & adopted
			}
			net[c.name()] = c
		}
	}
	changes := &Changes{store: s}
	for _, name := range slices.Sorted(maps.Keys(net)) {
		if c := net[name]; !c.before.same(&c.after) {
			changes.list = append(changes.list, c)
		}
	}
	return changes, nil
}

func (s *Store) changesIn(span Span) ([]change, error) {
	if list, ok := s.compared[span]; ok {
		return list, nil
	}
	from, to, err := s.loadEnds(span)
	if err != nil {
		return nil, err
	}
	s.compared[span] = s.compare(from, to)
	return s.compared[span], nil
}

func (s *Store) compare(from, to *snapshot) (list []change) {
	pair(from.entries, to.entries, func(old, now *entry) {
		if old != nil && now != nil && old.same(now) {
			return
		}
		name := cmp.Or(old, now).name
		before, knownBefore := s.stateIn(from, name)
		after, knownAfter := s.stateIn(to, name)
		if !knownBefore || !knownAfter || before.same(&after) || s.blocked(s.pathOf(name)) {
			return
		}
		if copied := find(to.rescued, name); copied != nil && copied.object == before.object {
			before.place = copied.place
		}
		list = append(list, change{before: before, after: after})
	})
	return list
}

// Paths lists the files and links that were created, changed or deleted, sorted.
func (c *Changes) Paths() []string {
	paths := []string{}
	for _, change := range c.files() {
		paths = append(paths, change.name())
	}
	return paths
}

func (c *Changes) files() []change {
	return slices.DeleteFunc(slices.Clone(c.list), func(c change) bool { return c.before.isDir() })
}

// A reader gives the content of entries, wherever it is kept.
type reader struct {
	store *Store
	// fetched holds what was borrowed, until the reader is closed.
	fetched *pack
}

// newReader gets from git what the entries have borrowed, and points them at it.
func (s *Store) newReader(ctx context.Context, entries []*entry) (*reader, error) {
	r := &reader{store: s, fetched: s.newPack()}
	borrowed := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.pack != inGit })
	err := s.fetch(ctx, borrowed, r.fetched)
	if i := slices.IndexFunc(borrowed, func(e *entry) bool { return e.pack == inGit }); err == nil && i >= 0 {
		err = fmt.Errorf("the repository no longer holds %s as it was", borrowed[i].name)
	}
	if err == nil {
		return r, nil
	}
	r.close()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, fmt.Errorf("%w: %w", ErrExpired, err)
}

func (r *reader) close() { r.fetched.discard() }

func (r *reader) side(e *entry) (side, error) {
	data, err := r.content(e)
	return side{mode: gitMode(e), data: data}, err
}

func (r *reader) content(e *entry) (string, error) {
	switch {
	case !e.hasContent():
		return "", nil
	case e.pack == inSelf:
		return read(r.fetched.created.Name(), e)
	}
	return read(r.store.fileOf(e.pack), e)
}
