package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/blitz-runner/blitz/runner/model/transport"
)

// Tick runs, side by side, the workers of every workspace that are due, and
// returns when they have ended. How they went is for OnRun to hear.
func (s *Scheduler) Tick(ctx context.Context) error {
	states, unread := s.scheduled()
	states = needAttention(states)
	if len(states) == 0 {
		return unread
	}
	fleet, err := s.openFleet()
	if err != nil {
		return err
	}
	pooled := *s
	pooled.Base.Pool = &transport.Pool{}
	t := &tick{news: &reporter{scheduler: &pooled, fleet: fleet, ctx: ctx}, ended: make(chan error)}
	// Reading a workspace's workers for each of them would take the square of their number.
	libraries := map[string]func() Library{}
	for _, seen := range states {
		slot, err := t.awaitSlot(ctx)
		if err != nil {
			t.problems = append(t.problems, err) // The rest stay due.
			break
		}
		if slot == nil && seen.Running == 0 {
			continue
		}
		if libraries[seen.Dir] == nil {
			libraries[seen.Dir] = s.loader(seen.Dir)
		}
		library := libraries[seen.Dir]
		t.start(slot, func() error {
			return pooled.attend(ctx, t.news, s.folder(seen.Name, seen.Dir), func(state *State) (*job, error) {
				if slot == nil {
					return nil, nil // A run that died is still recorded.
				}
				if state.Hash != seen.Hash {
					library = s.loader(seen.Dir)
				}
				return takeDue(state, library, slot), nil
			})
		})
	}
	for t.running > 0 {
		t.awaitEnd()
	}
	return errors.Join(unread, errors.Join(t.problems...), t.news.flush())
}

// needAttention keeps the workers that are due or have an open run. Those that have
// waited longest come first, so that a full fleet starves none.
func needAttention(states []State) []State {
	next := map[State]time.Time{}
	states = slices.DeleteFunc(states, func(state State) bool {
		next[state] = state.Next()
		return state.Running == 0 && next[state].After(time.Now())
	})
	slices.SortStableFunc(states, func(a, b State) int { return next[a].Compare(next[b]) })
	return states
}

// A tick counts the runs that it has started.
type tick struct {
	news     *reporter
	running  int
	ended    chan error
	problems []error
}

func (t *tick) start(slot *slot, work func() error) {
	t.running++
	go func() {
		err := work()
		slot.release()
		t.ended <- err
	}()
}

func (t *tick) awaitEnd() {
	t.problems = append(t.problems, <-t.ended)
	t.running--
}

// awaitSlot waits only for the tick's own runs, and returns nil if others have all
// the slots. If it waited for those, cron would add a waiting process each minute.
func (t *tick) awaitSlot(ctx context.Context) (*slot, error) {
	for ctx.Err() == nil {
		if slot, err := t.news.fleet.takeSlot(); slot != nil || err != nil || t.running == 0 {
			return slot, err
		}
		t.awaitEnd()
	}
	return nil, context.Cause(ctx)
}
