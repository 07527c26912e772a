package sandbox

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"time"
)

// maxArrivalSearch keeps a huge workspace from holding back a turn's result.
const maxArrivalSearch = time.Second

// WillWrite says that a file tool is about to write these files.
func (s *Sandbox) WillWrite(paths []string) {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	s.run.edited = append(s.run.edited, paths...)
}

// Written is called as a turn ends, and returns the blocked files that came or changed
// during it. Commands could read them then, so they stay open until they change
// between turns: a test's own key is still there for the next prompt.
func (s *Sandbox) Written() []string {
	s.run.mu.Lock()
	edited := s.run.edited
	s.run.edited = nil
	s.run.mu.Unlock()
	return s.noteArrivals(slices.DeleteFunc(edited, func(path string) bool {
		_, blocked := s.policy.Paths.Blocked(path)
		return !blocked
	}))
}

// noteArrivals adds to some blocked files those that the turn's search did not know.
func (s *Sandbox) noteArrivals(paths []string) (arrived []string) {
	if found := s.ranUnder.Swap(nil); found != nil {
		paths = append(paths, s.searchForArrivals(found)...)
	}
	slices.Sort(paths)
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	for _, path := range slices.Compact(paths) {
		if info, err := os.Lstat(path); err == nil {
			s.run.arrived[path] = info
			arrived = append(arrived, path)
		}
	}
	return arrived
}

func (s *Sandbox) searchForArrivals(found *survey) (paths []string) {
	ctx, cancel := context.WithTimeout(context.Background(), maxArrivalSearch)
	defer cancel()
	w := s.walkRoots(ctx)
	w.workers.Wait()
	for _, file := range w.blocked {
		if withinAny(s.policy.Roots, file.path) && !withinAny(found.hidden, file.path) && !isUnchanged(file.path, found.open[file.path]) {
			paths = append(paths, file.path)
		}
	}
	return paths
}

func (r *run) cameDuringWork(path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return isUnchanged(path, r.arrived[path])
}

func isUnchanged(path string, was fs.FileInfo) bool {
	now, err := os.Lstat(path)
	return err == nil && was != nil && os.SameFile(was, now) && was.Size() == now.Size() && was.ModTime().Equal(now.ModTime())
}
