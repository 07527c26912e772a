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
	"golang.org/x/sync/errgroup"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// onTime is how late a worker that does not catch up may still start.
	onTime = 5 * time.Minute
	// maxRunning bounds the sessions, processes and model calls that one tick has at a time.
	maxRunning = 100
)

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
	return s.attend(ctx, s.folder(w.Name, dir), func(state *State) (*job, error) {
		state.Name = w.Name
		state.Dir = dir
		if hash == "" && state.Hash == "" {
			return nil, streamio.Fail(streamio.UsageError, "%s is not enabled; read what it may do with `blitz workers show %[1]s`, then enable it or add --expect-hash %s", w.Name, w.Hash)
		}
		return &job{Run: &Run{}, library: s.loader(dir), hash: cmp.Or(strings.ToLower(strings.TrimSpace(hash)), state.Hash)}, nil
	})
}

// Tick runs, side by side, the workers of every workspace that are due, and
// returns when they have ended. How they went is for OnRun to hear.
func (s *Scheduler) Tick(ctx context.Context) error {
	states, err := s.scheduled()
	problems := make([]error, len(states))
	pooled := *s
	pooled.Base.Pool = &transport.Pool{}
	var running errgroup.Group
	running.SetLimit(maxRunning)
	// Reading a workspace's workers for each of them would take the square of their number.
	libraries := map[string]func() Library{}
	for i, seen := range states {
		if seen.Running == 0 && seen.Next().After(time.Now()) {
			continue
		}
		if libraries[seen.Dir] == nil {
			libraries[seen.Dir] = s.loader(seen.Dir)
		}
		library := libraries[seen.Dir]
		running.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx) // It stays due.
			}
			problems[i] = pooled.attend(ctx, s.folder(seen.Name, seen.Dir), func(state *State) (*job, error) {
				if state.Hash != seen.Hash {
					library = s.loader(seen.Dir)
				}
				return takeDue(state, library), nil
			})
			return nil
		})
	}
	stopped := running.Wait()
	return errors.Join(stopped, err, errors.Join(problems...))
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
func takeDue(state *State, library func() Library) *job {
	if state.Next().IsZero() {
		return nil
	}
	schedule, _ := state.parse() // Next has just done so.
	due, count := schedule.latest(state.Since, time.Now())
	if count == 0 {
		return nil
	}
	state.Since = due.UTC()
	j := &job{Run: &Run{Due: state.Since, Missed: count - 1}, hash: state.Hash, library: library}
	if late := time.Since(due); late > onTime && !state.CatchUp {
		j.skip = &skip{reason: fmt.Sprintf("it is %v late, and catch_up is off", late.Round(time.Minute))}
	}
	return j
}

// attend records a run that died, then runs the job that take gives, if any.
func (s *Scheduler) attend(ctx context.Context, f folder, take func(*State) (*job, error)) error {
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
		err = s.report(ctx, f, dead)
	}
	if j == nil {
		return err
	}
	if j.skip == nil {
		j.Scheduler = s
		j.folder = f
		j.end(j.perform(ctx))
		j.list()
		err = errors.Join(err, f.change(func(state *State) error {
			state.Running = 0
			state.Capped = j.capped
			return errors.Join(f.save(j.Run), lock.Unlock())
		}))
	}
	return errors.Join(err, s.report(ctx, f, j.Run))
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

func (s *Scheduler) report(ctx context.Context, f folder, run *Run) (err error) {
	defer s.OnRun(run)
	if run.Status == streamio.Success || run.Status == Skipped {
		return nil
	}
	if unheard := s.notify(ctx, run); unheard != nil {
		run.NotifyError = unheard.Error()
		return f.save(run)
	}
	return nil
}
