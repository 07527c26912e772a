package worker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
)

// keptRuns is how many of a worker's records and logs stay. Patches all do.
const keptRuns = 1000

// A State is what is remembered of one worker in one workspace.
type State struct {
	Name string `json:"name"`
	Dir  string `json:"dir"`
	// Hash and Timing are those that were enabled. Hash is empty while it is not.
	Hash string `json:"hash"`
	Timing
	// Since is the latest due time that was taken. It never goes back.
	Since time.Time `json:"since"`
	// Runs is the number of the latest record, and Running that of an open one.
	Runs    int `json:"runs"`
	Running int `json:"running"`
	// Capped names the day and the daily cap that a run has used up.
	Capped string `json:"capped"`
}

// Next is the time that the worker is due next, or zero.
func (s State) Next() time.Time {
	if schedule, err := s.parse(); err == nil && s.Hash != "" {
		return schedule.next(s.Since)
	}
	return time.Time{}
}

// A folder holds one worker's state, records, logs and patches.
type folder string

func (s *Scheduler) root() string {
	return filepath.Join(env.List(s.Base.Env).BlitzHome(), "worker-state")
}

func (s *Scheduler) folder(name, dir string) folder {
	return folder(filepath.Join(s.root(), fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.ToLower(name)+"\x00"+dir)))))
}

// States returns what is remembered of the workers of every workspace. With an
// error, it still returns those that could be read.
func (s *Scheduler) States() (states []State, err error) {
	entries, err := os.ReadDir(s.root())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		state, unread := folder(filepath.Join(s.root(), entry.Name())).read()
		if state.Name != "" {
			states = append(states, state)
		} else if entry.IsDir() {
			err = errors.Join(err, unread)
		}
	}
	return states, err
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// runFile is a run's record (.json), log (.jsonl) or patch.
func (f folder) runFile(number int, suffix string) string {
	return filepath.Join(string(f), "runs", fmt.Sprint(number, suffix))
}

// runLock is held for as long as a run lives. It is only tried within change,
// so a look at it is never taken for a run.
func (f folder) runLock() *flock.Flock { return flock.New(f.path("run.lock")) }

func (f folder) read() (state State, err error) {
	if err = readJSON(f.path("state.json"), &state); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return state, err
}

// change edits the state while no other process can. It is brief, and outlasts
// a signal so that the run which the signal stops can be recorded.
func (f folder) change(edit func(*State) error) error {
	if err := os.MkdirAll(f.path("runs"), 0o700); err != nil {
		return stateError(err)
	}
	return plainfile.WithLock(context.Background(), f.path("state.lock"), func() error {
		before, err := f.read()
		if err != nil {
			return err
		}
		state := before
		if err := edit(&state); err != nil || state == before {
			return err
		}
		return writeJSON(f.path("state.json"), state)
	})
}

func stateError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the workers' state cannot be kept: %w; set BLITZ_HOME to a folder that can be written", err)
}

// add numbers a new record, and drops the oldest.
func (f folder) add(state *State, run *Run) error {
	state.Runs++
	run.Worker = state.Name
	run.Dir = state.Dir
	run.Number = state.Runs
	for _, suffix := range []string{".json", ".jsonl"} {
		_ = os.Remove(f.runFile(run.Number-keptRuns, suffix)) // There may be none.
	}
	return f.save(run)
}

func (f folder) save(run *Run) error { return writeJSON(f.runFile(run.Number, ".json"), run) }

func (f folder) load(number int) (*Run, error) {
	run := &Run{}
	return run, readJSON(f.runFile(number, ".json"), run)
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err == nil && json.Unmarshal(text, into) != nil {
		return fmt.Errorf("%s is damaged; delete it, and enable the worker again", path)
	}
	return err
}

func writeJSON(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return plainfile.Replace(path, append(text, '\n'), 0o600)
}
