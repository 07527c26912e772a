// Package background keeps runs that go on without their caller.
//
// There is no daemon. Each run is one process with a folder of its own: a lock
// that it holds while it lives, a record of its state, a log of its events, and
// a socket that speaks the JSON lines. Clients are fed from the log, so none of
// them can hold the run up, and a late one misses nothing.
package background

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/kit/stale"
	"github.com/blitz-runner/blitz/streamio"
)

// The files of a run's folder.
const (
	lockFile    = "lock"
	recordFile  = "run.json"
	eventsFile  = "events.jsonl"
	stderrFile  = "stderr.log"
	linesSocket = "socket"
	stopSocket  = "stop"
)

// State is what a run is doing.
type State string

// The states. A run is dead when its process is gone and never said how it ended.
const (
	Running State = "running"
	Waiting State = "waiting"
	Idle    State = "idle"
	Ended   State = "ended"
	Dead    State = "dead"
)

// A Record describes a run.
type Record struct {
	ID        string    `json:"id"`
	State     State     `json:"state"`
	PID       int       `json:"pid"`
	SessionID string    `json:"session_id"`
	Dir       string    `json:"cwd"`
	Prompt    string    `json:"prompt"`
	Started   time.Time `json:"started"`
	// CostUSD is nil when a price is unknown.
	CostUSD  *float64  `json:"cost_usd"`
	Requests []Request `json:"requests,omitempty"`
	// Status is that of the first turn that failed, or else of the last.
	Status   streamio.Status `json:"status,omitempty"`
	ExitCode *int            `json:"exit_code,omitempty"`
	Socket   string          `json:"socket,omitempty"`
}

// A Request is an approval or a question that waits for its answer.
type Request struct {
	ID     string `json:"id"`
	Turn   int    `json:"turn"`
	CallID string `json:"call_id,omitempty"`
	Detail string `json:"detail"`
}

// Live reports whether the run's process is still there.
func (r Record) Live() bool { return r.State != Ended && r.State != Dead }

// A Store is the folder of all of a user's background runs.
type Store struct{ dir string }

// NewStore returns the store under Blitz's home. It touches no file.
func NewStore(blitzHome string) Store { return Store{filepath.Join(blitzHome, "background")} }

// A Run is one run's folder.
type Run struct{ ID, dir string }

// Run returns the run with exactly this id.
func (s Store) Run(id string) Run { return Run{id, filepath.Join(s.dir, filepath.Base(id))} }

func (r Run) path(name string) string { return filepath.Join(r.dir, name) }

// create makes the folder of a new run, and deletes those that are long over.
func (s Store) create() (Run, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return Run{}, err
	}
	stale.Remove(s.dir, stale.Month, func(id string) bool { return s.Run(id).locked() })
	run := s.Run(strings.ToLower(rand.Text()[:8]))
	return run, os.Mkdir(run.dir, 0o700)
}

// List returns the runs, the latest first.
func (s Store) List() ([]Record, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	records := []Record{}
	for _, entry := range entries {
		// A folder without a record is that of a run that has not started yet.
		if record, err := s.Run(entry.Name()).Record(); err == nil {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return b.Started.Compare(a.Started) })
	return records, nil
}

// Find returns the one run whose id starts with ref.
func (s Store) Find(ref string) (Run, error) {
	records, err := s.List()
	if err != nil {
		return Run{}, err
	}
	records = slices.DeleteFunc(records, func(r Record) bool { return ref == "" || !strings.HasPrefix(r.ID, strings.ToLower(ref)) })
	switch len(records) {
	case 0:
		return Run{}, streamio.Fail(streamio.UsageError, "no background run has the id %q; `blitz agents` lists them", ref)
	case 1:
		return s.Run(records[0].ID), nil
	}
	return Run{}, streamio.Fail(streamio.UsageError, "%d runs have an id that starts with %q; give more of it", len(records), ref)
}

// Record reads the run's present state.
func (r Run) Record() (record Record, err error) {
	// In this order, a run that ends in between is not taken for dead.
	alive := r.locked()
	data, err := os.ReadFile(r.path(recordFile))
	if err != nil {
		return record, err
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return record, fmt.Errorf("%s: %w", r.path(recordFile), err)
	}
	if !alive && record.Live() {
		record.State = Dead
		record.Requests = nil
		record.Socket = ""
	}
	return record, nil
}

// locked asks the kernel whether the process lives. Its id would not tell,
// since another process may have that by now.
func (r Run) locked() bool {
	lock := flock.New(r.path(lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func (r Run) save(record Record) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	next := r.path(recordFile + ".new")
	if err := os.WriteFile(next, data, 0o600); err != nil {
		return err
	}
	return os.Rename(next, r.path(recordFile))
}
