package sandbox

import (
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A search is one survey, which is taken when it is first needed.
type search struct {
	begun  atomic.Bool
	result func() (*survey, error)
	// start takes the survey in the background. Its channel is closed when that is done.
	start func() <-chan struct{}
}

func newSearch(take func() (*survey, error)) *search {
	s := &search{}
	s.result = sync.OnceValues(func() (*survey, error) {
		s.begun.Store(true)
		return take()
	})
	s.start = sync.OnceValue(func() <-chan struct{} {
		done := make(chan struct{})
		go func() {
			defer close(done)
			_, _ = s.result() // the next command gets the error
		}()
		return done
	})
	return s
}

// Warm starts the search for blocked files in the background, so that the next
// command need not wait for it. Until a command has run, it does so only once.
func (s *Sandbox) Warm() {
	if s.policy.Shell == On && (!s.warmed.Swap(true) || s.runs.any()) {
		s.search.Load().start()
	}
}

// SearchAgain makes the next command wait for a new search. That leaves open
// what commands wrote themselves, such as the key of a test.
func (s *Sandbox) SearchAgain() {
	last := s.search.Load()
	if !last.begun.Load() {
		return
	}
	s.search.Store(newSearch(func() (*survey, error) {
		earlier, err := last.result()
		if err != nil {
			return nil, err
		}
		// Only what is hidden changes, or a command could have opened another folder.
		found := *earlier
		found.hide(s.policy, walkRoots(s.ctx, s.policy), s.runs.wrote)
		return &found, s.ctx.Err()
	}))
}

// suits reports whether the cell hides what a later survey found, and no more.
func (c *cell) suits(found *survey) bool {
	if found == c.found {
		return true
	}
	inReach := func(s *survey) []string {
		return slices.DeleteFunc(outermost(existing(s.hidden)), func(path string) bool { return !s.canWrite(path) && !withinAny(c.readable, path) })
	}
	return slices.Equal(inReach(c.found), inReach(found)) && maps.Equal(c.found.staged, found.staged)
}

// runs are the times at which foreground commands ran.
type runs struct {
	mu    sync.Mutex
	spans [][2]time.Time
}

// add records a command that has just ended.
func (r *runs) add(start time.Time) {
	const tick = 10 * time.Millisecond // files are stamped by a clock that may lag by this much
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spans = append(r.spans, [2]time.Time{start.Add(-tick), time.Now()})
}

func (r *runs) any() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.spans) > 0
}

// wrote reports whether a file was last written while a command ran.
func (r *runs) wrote(path string) bool {
	info, err := os.Lstat(path)
	r.mu.Lock()
	defer r.mu.Unlock()
	return err == nil && slices.ContainsFunc(r.spans, func(span [2]time.Time) bool {
		return info.ModTime().After(span[0]) && info.ModTime().Before(span[1])
	})
}
