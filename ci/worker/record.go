package worker

import (
	"errors"
	"io/fs"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// The statuses of a run, beside those of a result.
const (
	Running streamio.Status = "running"
	Skipped streamio.Status = "skipped"
	// Died is that of a run whose process ended before it did.
	Died streamio.Status = "died"
)

// A Run is the record of a run, or of one that was skipped.
type Run struct {
	Worker string `json:"worker"`
	Dir    string `json:"dir"`
	Number int    `json:"run"`
	// Due is zero for a run that was started by hand. Missed counts the earlier
	// due times that it stands for.
	Due     time.Time `json:"due,omitzero"`
	Missed  int       `json:"missed,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`

	Status streamio.Status `json:"status"`
	// Reason says why it failed or was skipped.
	Reason   string `json:"reason,omitempty"`
	ExitCode int    `json:"exit_code"`

	// CostUSD is nil if it is not known.
	CostUSD          *float64        `json:"cost_usd"`
	SessionID        string          `json:"session_id,omitempty"`
	Result           string          `json:"result,omitempty"`
	StructuredResult json.RawMessage `json:"structured_result,omitempty"`
	FilesChanged     []string        `json:"files_changed,omitempty"`
	Patch            string          `json:"patch,omitempty"`
	LeftOut          []string        `json:"left_out,omitempty"`
	Kept             string          `json:"kept,omitempty"`
	PullURL          string          `json:"pull_request_url,omitempty"`
	// NotifyError says why the news of a failure did not get out.
	NotifyError string `json:"notify_error,omitempty"`

	// refused says that it ended before its work began, so that Reason is Blitz's own.
	refused bool
}

// A skip is a reason not to run. code is the exit code of a run by hand.
type skip struct {
	reason string
	code   int
}

func (s *skip) Error() string { return s.reason }

func (r *Run) end(err error) {
	result := streamio.NewResult(err)
	r.Ended = time.Now().UTC()
	r.Status = result.Status
	r.Reason = result.Error
	r.ExitCode = result.ExitCode
	if skipped, ok := errors.AsType[*skip](err); ok {
		r.Status = Skipped
		r.ExitCode = 0
		if r.Due.IsZero() {
			r.ExitCode = skipped.code
		}
	}
}

func (r *Run) die() {
	r.Status = Died
	r.Reason = "its process ended before it did"
	r.ExitCode = 1
	r.CostUSD = nil
}

// Runs returns a worker's latest records, the newest first.
func (s *Scheduler) Runs(name, dir string, most int) (runs []*Run, err error) {
	f := s.folder(name, dir)
	if state, err := f.read(); err != nil || state.Runs == 0 {
		return nil, err
	}
	err = f.change(func(state *State) error {
		for number := state.Runs; number > max(state.Runs-keptRuns, 0) && len(runs) < most; number-- {
			run, err := f.load(number)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return err
			}
			runs = append(runs, run)
			if run.Status != Running {
				continue
			}
			lock := f.runLock()
			if free, _ := lock.TryLock(); free {
				run.die() // The next tick records it, and tells of it.
				_ = lock.Unlock()
			}
		}
		return nil
	})
	return runs, err
}

// Log is the path of the file with a run's events. A skipped run may have none.
func (s *Scheduler) Log(run *Run) string {
	return s.folder(run.Worker, run.Dir).runFile(run.Number, ".jsonl")
}
