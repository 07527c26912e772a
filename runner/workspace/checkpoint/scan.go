package checkpoint

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/blitz-runner/blitz/runner/internal/ignore"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// A folder is a directory in a scan, and what was found in it.
type folder struct {
	path, prefix string
	// self is its entry in its parent. It is nil for a root.
	self   *entry
	rules  ignore.Rules
	lender *lender
	// ignored is true if it is entered only for the files that git tracks in it.
	ignored bool
	// reports, if set, are all that has changed in it.
	reports *reports

	entries  []entry
	children []*folder
}

// scan describes all that lies in a root, in order, reading folders in parallel.
func (t *taking) scan(ctx context.Context, root string, l *lender) ([]entry, error) {
	var userIgnore string
	if l.repo != nil {
		userIgnore = cmp.Or(l.repo.Settings()["core.excludesfile"], git.UserSettings(t.store.config.Env)["core.excludesfile"])
	}
	if userIgnore != "" {
		userIgnore = pathpolicy.Resolve(userIgnore)
	}
	top := &folder{path: root, prefix: l.prefix, lender: l, rules: ignore.Above(root, root, userIgnore), reports: t.reports.within(root)}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var visit func(f *folder) error
	visit = func(f *folder) error {
		if err := t.list(ctx, f); err != nil {
			return err
		}
		for _, child := range f.children {
			if t.reuse(child) {
				continue
			}
			if !group.TryGo(func() error { return visit(child) }) {
				if err := visit(child); err != nil {
					return err
				}
			}
		}
		return nil
	}
	before := t.seen.Load()
	group.Go(func() error { return visit(top) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return top.flatten(make([]entry, 0, t.seen.Load()-before)), nil
}

func (f *folder) flatten(all []entry) []entry {
	if len(f.children) == 0 {
		return append(all, f.entries...)
	}
	children := f.children
	for i := range f.entries {
		all = append(all, f.entries[i])
		if len(children) > 0 && children[0].self == &f.entries[i] {
			all = children[0].flatten(all)
			children = children[1:]
		}
	}
	return all
}

func (t *taking) list(ctx context.Context, f *folder) error {
	t.store.watcher.add(f.path)
	found, err := readFolder(f.path)
	if err != nil && f.self != nil {
		f.self.flags |= opaque
		return nil
	} else if err != nil {
		return err
	}
	if t.seen.Add(int64(len(found))) > maxEntries {
		return ErrTooLarge
	}
	has := func(name string) bool {
		return slices.ContainsFunc(found, func(st status) bool { return st.name == name })
	}
	f.rules = f.rules.Enter(f.path, has)
	if f.self != nil && has(".git") {
		f.lender = t.store.lenderAt(f.path)
		f.ignored = false
	}
	f.entries = make([]entry, 0, len(found))
	base := strings.TrimSuffix(f.path, string(filepath.Separator)) + string(filepath.Separator)
	var ignoredFolders []string
	for _, st := range found {
		path := base + st.name
		if st.name == ".git" || (st.mode.IsDir() && slices.Contains(t.store.config.Roots, path)) {
			continue
		}
		e := describe(f.prefix+st.name, st, t.started)
		ignored := f.ignored || f.rules.Ignores(path, st.mode.IsDir())
		switch look := lookOf(st); {
		case (ignored && f.lender.tracked(e.name) == nil) || t.store.blocked(path):
			e = entry{name: e.name, mode: e.mode, stamp: look, flags: opaque}
		case (f.self != nil && f.self.flags&adopted != 0) || t.wasUncovered(e.name, look):
			e.flags |= adopted
		}
		if st.linked && e.hasContent() {
			t.unwatched.Store(true)
		}
		f.entries = append(f.entries, e)
		if ignored && e.isDir() && e.flags&opaque == 0 {
			ignoredFolders = append(ignoredFolders, e.name)
		}
	}
	sortEntries(f.entries)
	for i := range f.entries {
		if e := &f.entries[i]; e.isDir() && e.flags&opaque == 0 {
			path := base + e.name[len(f.prefix):len(e.name)-1]
			f.children = append(f.children, &folder{
				path:    path,
				prefix:  e.name,
				self:    e,
				rules:   f.rules,
				lender:  f.lender,
				ignored: slices.Contains(ignoredFolders, e.name),
				reports: f.reports.within(path),
			})
		}
	}
	return context.Cause(ctx)
}

// lookOf is the part of a stamp that stays the same when a file is moved.
func lookOf(st status) uint64 {
	return stampOf(int64(st.mode), st.modified, uint32(st.size))
}

// wasUncovered reports whether the turn moved something that had no copy to this
// name. Undoing that would delete the only one.
func (t *taking) wasUncovered(name string, look uint64) bool {
	gone := t.vanished[look]
	return gone != nil && gone() && (!strings.HasSuffix(name, "/") || find(t.first.entries, name) == nil)
}

// vanishedFrom searches once for each look, since thousands of names share one
// in a tree that was unpacked with a single date.
func (s *Store) vanishedFrom(snap *snapshot) map[uint64]func() bool {
	names := map[uint64][]string{}
	for i := range snap.entries {
		if e := &snap.entries[i]; e.flags&opaque != 0 {
			names[e.stamp] = append(names[e.stamp], e.name)
		}
	}
	vanished := make(map[uint64]func() bool, len(names))
	for look, alike := range names {
		vanished[look] = sync.OnceValue(func() bool {
			return slices.ContainsFunc(alike, func(name string) bool {
				_, err := lstat(s.pathOf(name))
				return err != nil
			})
		})
	}
	return vanished
}
