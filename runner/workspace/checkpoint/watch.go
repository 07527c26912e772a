package checkpoint

import (
	"context"
	"path/filepath"
	"sort"
	"strings"
)

// Watch has the following scans ask the system to report changes, for
// [Store.Follow]. It lasts until [Store.StopWatching].
func (s *Store) Watch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watcher == nil {
		s.watcher = newWatcher()
	}
}

// StopWatching frees what [Store.Watch] holds.
func (s *Store) StopWatching() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watcher.close()
	s.watcher = nil
	s.watched = ""
}

// Follow is [Store.Advance] that, if it can, looks only where the system has
// reported a change. It then says that the result is partial: the system reports no
// write to a mapped file that stays open, and none through a new hard link, so only
// a later Advance is sure to hold everything.
func (s *Store) Follow(ctx context.Context, span Span, hurry <-chan struct{}) (id ID, partial bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	paths, complete := s.watcher.drain()
	partial = complete && s.watched == span.To
	if partial && len(paths) == 0 {
		return span.To, true, nil
	}
	s.watched = ""
	defer func() {
		if err != nil {
			s.watcher.undrain()
		}
	}()
	t, err := s.continuing(span)
	if err != nil {
		return "", false, err
	}
	defer t.pack.discard()
	t.hurry = hurry
	if partial {
		t.reports = newReports(paths)
	}
	id, err = t.run(ctx)
	return id, partial, err
}

// Unreported takes names that have changed since the checkpoint before the latest. It
// returns the absolute paths of those that are watched, and yet were not reported.
func (s *Store) Unreported(names []string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = s.pathOf(name)
	}
	return s.watcher.unreported(paths)
}

// passWatch has [Store.Follow] go on from a checkpoint that was made of another without a scan.
func (s *Store) passWatch(from, to ID) {
	if s.watched == from {
		s.watched = to
	}
}

// reports say where something has changed since the previous checkpoint, by absolute path.
type reports struct {
	// changed are files, and folders in which anything may differ.
	changed map[string]bool
	// above are the folders that lead to them.
	above map[string]bool
}

func newReports(paths []string) *reports {
	r := &reports{changed: map[string]bool{}, above: map[string]bool{}}
	for _, path := range paths {
		if name := filepath.Base(path); name == ".gitignore" || name == ".git" {
			path = filepath.Dir(path) // These decide what is covered below them.
		}
		r.changed[path] = true
		for dir := filepath.Dir(path); !r.above[dir]; dir = filepath.Dir(dir) {
			r.above[dir] = true
		}
	}
	return r
}

// include reports whether they name a path, or a folder that it is in.
func (r *reports) include(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if r.changed[path] {
			return true
		}
	}
	return false
}

// within returns the reports that hold in a folder: nil if all of it must be scanned.
func (r *reports) within(dir string) *reports {
	if r == nil || r.changed[dir] {
		return nil
	}
	return r
}

// reuse fills a folder in which nothing has changed, at any depth, from the
// previous checkpoint. It reports whether it could.
func (t *taking) reuse(f *folder) bool {
	if f.reports == nil || f.reports.above[f.path] {
		return false
	}
	all := t.previous.entries
	at := search(all, f.prefix)
	if at == len(all) || all[at] != *f.self {
		return false
	}
	rest := all[at+1:]
	f.entries = rest[:sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].name, f.prefix) })]
	t.seen.Add(int64(len(f.entries)))
	return true
}
