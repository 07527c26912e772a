package worker

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"
	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// A fleet is all the workers of one BLITZ_HOME. Ticks overlap, so its bounds are
// kept in files: a lock for each run that may go at once, and each day's spend.
type fleet struct {
	dir string
	// settings are the user's. They owe nothing to a workspace, which may be what is broken.
	settings *config.Loaded

	// mu spares this process's runs from polling for the lock file.
	mu sync.Mutex
	// ours are the slots that this process holds, by number.
	ours map[int]bool
}

func (s *Scheduler) openFleet() (*fleet, error) {
	home := env.List(s.Base.Env).BlitzHome()
	settings, err := config.Load(runner.Config{Env: s.Base.Env, Dir: home, Project: embed.FS{}}.Workspace().Settings())
	return &fleet{dir: filepath.Join(s.root(), "fleet"), settings: settings, ours: map[int]bool{}}, err
}

// locked outlasts a signal, so that the calls which that stops are settled.
func (f *fleet) locked(work func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return plainfile.WithLock(context.Background(), filepath.Join(f.dir, "lock"), work)
}

// A slot is the right to run. The system frees it when its process dies.
type slot struct {
	fleet  *fleet
	number int
	lock   *flock.Flock
}

// slotLock is only tried within locked, so a look at it is never taken for a run.
func (f *fleet) slotLock(number int) *flock.Flock {
	return flock.New(filepath.Join(f.dir, fmt.Sprint("slot-", number)))
}

// takeSlot returns nil if as many run as may.
func (f *fleet) takeSlot() (taken *slot, _ error) {
	err := f.locked(func() error {
		for number := range f.settings.Workers.Policy.MaxRunning {
			if f.ours[number] {
				continue
			}
			lock := f.slotLock(number)
			if free, err := lock.TryLock(); err != nil {
				return err
			} else if free {
				f.ours[number] = true
				taken = &slot{f, number, lock}
				return nil
			}
		}
		return nil
	})
	return taken, stateError(err)
}

// release may be called on nil.
func (s *slot) release() {
	if s == nil {
		return
	}
	s.fleet.mu.Lock()
	defer s.fleet.mu.Unlock()
	_ = s.lock.Unlock() // At the latest the process's end does it.
	delete(s.fleet.ours, s.number)
}

// A tally is the fleet's spend on one day.
type tally struct {
	Spent limits.Money `json:"spent"`
	// Held has the worst case of each slot's open calls.
	Held map[int]limits.Money `json:"held"`
	// UsedUp is the cap that has stopped a run, if one has.
	UsedUp limits.Money `json:"used_up"`
}

// A purse is one run's way to the tally of the day on which it started.
type purse struct {
	*slot
	path string
}

// openPurse also reports whether a cap is used up, and deletes the tallies that no run can still need.
func (s *slot) openPurse(started time.Time, limit limits.Money) (p purse, usedUp bool, err error) {
	const prefix = "spend-"
	p = purse{s, filepath.Join(s.fleet.dir, prefix+started.UTC().Format(time.DateOnly))}
	entries, _ := os.ReadDir(s.fleet.dir)
	for _, entry := range entries {
		if day, ok := strings.CutPrefix(entry.Name(), prefix); ok && day < started.AddDate(0, -1, 0).Format(time.DateOnly) {
			_ = os.Remove(filepath.Join(s.fleet.dir, entry.Name())) // It only takes room.
		}
	}
	err = p.change(func(t *tally) {
		t.forfeit(s.number)
		usedUp = t.UsedUp == limit
	})
	return p, usedUp, err
}

// forfeit counts the open calls of a run that died at their worst case.
func (t *tally) forfeit(number int) {
	t.Spent += t.Held[number]
	delete(t.Held, number)
}

// Draw implements [limits.Purse].
func (p purse) Draw(take func(spent, held limits.Money) limits.Money) error {
	return p.change(func(t *tally) {
		var held limits.Money
		for number, amount := range t.Held {
			if p.fleet.isFree(number) {
				t.forfeit(number)
			} else {
				held += amount
			}
		}
		if amount := take(t.Spent, held); amount > 0 {
			t.Held[p.number] += amount
		}
	})
}

// Settle implements [limits.Purse].
func (p purse) Settle(held, used limits.Money) error {
	return p.change(func(t *tally) {
		t.Spent += used
		t.Held[p.number] -= held
		if t.Held[p.number] <= 0 {
			delete(t.Held, p.number)
		}
	})
}

// isFree reports whether no run has a slot. The caller holds the fleet's lock.
func (f *fleet) isFree(number int) bool {
	if f.ours[number] {
		return false
	}
	lock := f.slotLock(number)
	free, _ := lock.TryLock() // In doubt, its calls stay open.
	_ = lock.Unlock()
	return free
}

func (p purse) change(edit func(*tally)) error {
	err := p.fleet.locked(func() error {
		before, err := os.ReadFile(p.path)
		if errors.Is(err, fs.ErrNotExist) {
			before = []byte("{}")
		} else if err != nil {
			return err
		}
		var t tally
		if json.Unmarshal(before, &t) != nil {
			return fmt.Errorf("%s is damaged; delete it to count from nothing", p.path)
		}
		if t.Held == nil {
			t.Held = map[int]limits.Money{}
		}
		edit(&t)
		after, err := json.Marshal(t)
		if err != nil || string(after) == string(before) {
			return err
		}
		return plainfile.Replace(p.path, after, 0o600)
	})
	if err != nil {
		return fmt.Errorf("the workers' spend cannot be recorded: %w", err)
	}
	return nil
}
