package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/streamio"
)

// onTime is how late a worker that does not catch up may still start.
const onTime = 5 * time.Minute

// A Scheduler enables and runs workers. All that it knows is in BLITZ_HOME, which
// other processes may share.
type Scheduler struct {
	// Base has the environment, and whatever else every run gets.
	Base runner.Config
	// Connect opens the forge of a worker that publishes.
	Connect func(context.Context, *git.Repo) (ci.Forge, error)
	// OnRun hears of each record once it is final, and OnEvent, if set, of what a
	// run does. Each may be called from several goroutines at once.
	OnRun   func(*Run)
	OnEvent func(streamio.Event)
}

// Enable lets a worker run in a workspace, for as long as it stays as it is.
func (s *Scheduler) Enable(w *Worker, dir string) (enabled State, err error) {
	err = s.folder(w.Name, dir).change(func(state *State) error {
		now := time.Now().UTC().Truncate(time.Minute)
		if (state.Hash == "" || state.Timing != w.Timing) && now.After(state.Since) {
			state.Since = now
		}
		state.Name = w.Name
		state.Dir = dir
		state.Hash = w.Hash
		state.Timing = w.Timing
		enabled = *state
		return nil
	})
	return enabled, err
}

// Disable stops later runs, and needs no file. A run that has begun goes on.
func (s *Scheduler) Disable(name, dir string) error {
	f := s.folder(name, dir)
	if state, err := f.read(); err != nil || state.Name == "" {
		return cmp.Or(err, streamio.Fail(streamio.UsageError, "no worker %q was enabled in %s; see `blitz workers list`", name, dir))
	}
	return f.change(func(state *State) error {
		state.Hash = ""
		return nil
	})
}

// RunNow runs a worker whatever the time. It must have the hash or, if that is
// empty, be as it was enabled.
func (s *Scheduler) RunNow(ctx context.Context, w *Worker, dir, hash string) error {
	fleet, err := s.openFleet()
	if err != nil {
		return err
	}
	slot, err := fleet.takeSlot()
	if err != nil {
		return err
	}
	defer slot.release()
	news := &reporter{scheduler: s, fleet: fleet, ctx: ctx}
	err = s.attend(ctx, news, s.folder(w.Name, dir), func(state *State) (*job, error) {
		state.Name = w.Name
		state.Dir = dir
		if hash == "" && state.Hash == "" {
			return nil, streamio.Fail(streamio.UsageError, "%s is not enabled; read what it may do with `blitz workers show %[1]s`, then enable it or add --expect-hash %s", w.Name, w.Hash)
		}
		j := &job{Run: &Run{}, slot: slot, library: s.loader(dir), hash: cmp.Or(strings.ToLower(strings.TrimSpace(hash)), state.Hash)}
		if slot == nil {
			j.skip = &skip{fmt.Sprintf("as many workers are running as workers.policy.max_running allows (%d)", fleet.settings.Workers.Policy.MaxRunning), 1}
		}
		return j, nil
	})
	return errors.Join(err, news.flush())
}

func (s *Scheduler) loader(dir string) func() Library {
	return sync.OnceValue(func() Library { return Load(s.Base.Env, dir) })
}

// Serve ticks at the start of each minute, without waiting for earlier runs,
// until ctx ends or nothing is enabled. onError hears of a tick that failed.
func (s *Scheduler) Serve(ctx context.Context, onError func(error)) error {
	var ticks sync.WaitGroup
	defer ticks.Wait()
	for {
		if states, err := s.scheduled(); len(states) == 0 {
			return err
		}
		ticks.Go(func() {
			if err := s.Tick(ctx); err != nil && !errors.Is(err, context.Cause(ctx)) {
				onError(err)
			}
		})
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute))):
		}
	}
}

func (s *Scheduler) scheduled() ([]State, error) {
	states, err := s.States()
	states = slices.DeleteFunc(states, func(state State) bool { return state.Hash == "" || state.Schedule == "" })
	if len(states) == 0 && err == nil {
		err = streamio.Fail(streamio.UsageError, "no worker with a schedule is enabled in %s, so nothing would ever run; "+
			"use `blitz workers enable NAME` with this BLITZ_HOME or, where no state is kept, `blitz workers run NAME --expect-hash HASH`", s.root())
	}
	return states, err
}

// takeDue makes one job of all the times that have come since the last.
func takeDue(state *State, library func() Library, slot *slot) *job {
	if state.Next().IsZero() {
		return nil
	}
	schedule, _ := state.parse() // Next has just done so.
	due, count := schedule.latest(state.Since, time.Now())
	if count == 0 {
		return nil
	}
	state.Since = due.UTC()
	j := &job{Run: &Run{Due: state.Since, Missed: count - 1}, hash: state.Hash, library: library, slot: slot}
	if late := time.Since(due); late > onTime && !state.CatchUp {
		j.skip = &skip{reason: fmt.Sprintf("it is %v late, and catch_up is off", late.Round(time.Minute))}
	}
	return j
}

// attend records a run that died, then runs the job that take gives, if any.
func (s *Scheduler) attend(ctx context.Context, news *reporter, f folder, take func(*State) (*job, error)) error {
	var dead *Run
	var j *job
	lock := f.runLock()
	defer func() { _ = lock.Unlock() }()
	err := f.change(func(state *State) (err error) {
		if j, err = take(state); err != nil {
			return err
		}
		dead, err = f.begin(state, j, lock)
		return err
	})
	if err != nil {
		return err
	}
	if dead != nil {
		news.add(dead)
	}
	if j == nil {
		return nil
	}
	if j.skip == nil {
		j.Scheduler = s
		j.folder = f
		j.end(j.perform(ctx))
		j.list()
		err = f.change(func(state *State) error {
			state.Running = 0
			state.Capped = j.capped
			return errors.Join(f.save(j.Run), lock.Unlock())
		})
	}
	news.add(j.Run)
	return err
}

// begin records the start or the skip of a job, which may be nil, and keeps the
// lock only for one that starts. It returns the earlier run, if that died.
func (f folder) begin(state *State, j *job, lock *flock.Flock) (dead *Run, err error) {
	free, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if free && state.Running != 0 {
		if open, err := f.load(state.Running); err == nil && open.Status == Running {
			dead = open
			dead.die()
			if err := f.save(dead); err != nil {
				return nil, err
			}
		}
		state.Running = 0
	}
	if j == nil {
		return dead, lock.Unlock()
	}
	j.Started = time.Now().UTC()
	j.Status = Running
	j.CostUSD = new(0.0)
	j.capped = state.Capped
	if !free {
		j.skip = &skip{fmt.Sprintf("run %d is still going", state.Running), 1}
	}
	if j.skip != nil {
		j.end(j.skip)
		return dead, errors.Join(f.add(state, j.Run), lock.Unlock())
	}
	err = f.add(state, j.Run)
	state.Running = j.Number
	return dead, err
}
