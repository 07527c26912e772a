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
	if s.policy.Shell == On && (!s.warmed.Swap(true) || s.authors.anyCommand()) {
		s.search.Load().start()
	}
}

// SearchAgain makes the next command wait for a new search. That leaves open
// what the agent wrote itself, such as the key of a test.
func (s *Sandbox) SearchAgain() {
	s.widen.Store(true)
	if s.searchAgain(); s.stricter != nil {
		s.stricter.SearchAgain()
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
		found.hide(s.policy, s.walkRoots(), s.widen.Swap(false), s.authors.agentWrote)
		return &found, s.ctx.Err()
	}))
}

// Await returns when the search has found each blocked file that is there now. On
// a huge disk that can outlast a deadline.
func (s *Sandbox) Await(ctx context.Context) error {
	// A file that is written without pause must not keep a command from starting.
	for round := 0; s.policy.Shell == On && ctx.Err() == nil; round++ {
		select {
		case <-s.search.Load().start():
			if round == 2 || !s.catchUp(ctx) {
				return ctx.Err()
			}
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// catchUp looks at what has been written since it last did. If that has blocked
// files that are not the agent's own, it calls for a new search and reports true.
func (s *Sandbox) catchUp(ctx context.Context) (stale bool) {
	s.catchingUp.Lock()
	defer s.catchingUp.Unlock()
	files, dirs, lost := s.lookout.changes()
	if lost {
		dirs = slices.Concat(s.policy.Roots, checkoutsAround(s.policy))
	}
	if len(files)+len(dirs) == 0 {
		return false
	}
	w := s.newWalk(ctx)
	w.readChanged(files, dirs)
	for _, file := range w.blocked {
		s.authors.saw(file.path, lost)
		// Blitz's home, if it lies in the workspace, is written all the time.
		covered := file.path != file.group && s.hides(file.group)
		stale = stale || !covered && !s.authors.agentWrote(file.path)
	}
	// A walk that was cut off has left folders unread and unwatched.
	if stale = stale || len(w.closed) > 0 || ctx.Err() != nil; stale {
		s.searchAgain()
	}
	return stale
}

func (s *Sandbox) hides(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.confined != nil && withinAny(s.confined.standIns, path)
}

// Outdated reports whether a process that is still running can read what must now
// be hidden, or has been ended for that. A new one would not.
func (s *Sandbox) Outdated(ctx context.Context, p *Process) bool {
	if p.cell == nil {
		return false
	}
	if s.lookout.blind() {
		s.searchAgain()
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
		return slices.DeleteFunc(outermost(existing(s.hidden)), func(path string) bool { return !s.canWrite(path) && !withinAny(c.readable, path) })
	}
	return slices.Equal(inReach(c.found), inReach(found)) && maps.Equal(c.found.staged, found.staged) &&
		slices.Equal(outermost(existing(c.found.closed)), outermost(existing(found.closed)))
}
