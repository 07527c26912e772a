package sandbox

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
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
	if s.policy.Shell == On && (!s.warmed.Swap(true) || s.ran.Load()) {
		s.search.Load().start()
	}
}

// SearchAgain makes the next command wait for a new search. Call it as a turn starts.
func (s *Sandbox) SearchAgain() {
	s.searchAgain()
	if s.stricter != nil {
		s.stricter.searchAgain()
	}
}

func (s *Sandbox) searchAgain() {
	last := s.search.Load()
	if !last.begun.Load() {
		return
	}
	s.search.CompareAndSwap(last, newSearch(func() (*survey, error) {
		earlier, err := last.result()
		if err != nil {
			return nil, err
		}
		// Only what is hidden changes, or a command could have opened another folder.
		found := *earlier
		found.hide(s.policy, s.walkAll(s.ctx), s.run.cameDuringWork)
		return &found, s.ctx.Err()
	}))
}

// Await returns when the search has ended. On a huge disk that can outlast a deadline.
func (s *Sandbox) Await(ctx context.Context) error {
	if s.policy.Shell == On {
		select {
		case <-s.search.Load().start():
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Outdated reports whether a process that is still running can read what must now
// be hidden, or has been ended for that. A new one would not.
func (s *Sandbox) Outdated(ctx context.Context, p *Process) bool {
	if p.cell == nil {
		return false
	}
	if s.policy.closed != nil {
		s.searchAgain() // Nobody is asked about what its processes say, so this cannot wait for the next turn.
	}
	if s.Await(ctx) != nil {
		return false // Its caller's time is up too.
	}
	found, err := s.search.Load().result()
	return err != nil || !p.cell.suits(found)
}

// suits reports whether the cell hides what a later survey found, and no more.
func (c *cell) suits(found *survey) bool {
	if found == c.found {
		return true
	}
	inReach := func(s *survey) []string {
		return slices.DeleteFunc(outermost(existing(s.hidden)), func(path string) bool { return !c.shows(path) })
	}
	return slices.Equal(inReach(c.found), inReach(found)) && maps.Equal(c.found.staged, found.staged) &&
		slices.Equal(outermost(existing(c.found.closed)), outermost(existing(found.closed)))
}
