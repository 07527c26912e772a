package runs

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/kit/stale"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	openFolder = "open"
	daySuffix  = ".jsonl"
	// An open run has two files, since Windows lets nobody read one that is locked.
	startSuffix = ".json"
	lockSuffix  = ".lock"
)

// A Store is the list of one BLITZ_HOME. Many processes can share it.
type Store struct {
	home     string
	dir      string
	sessions transcript.Store
}

// NewStore touches no file.
func NewStore(blitzHome string) Store {
	return Store{blitzHome, filepath.Join(blitzHome, "runs"), transcript.NewStore(blitzHome)}
}

// A line of a day's file. One with no status is no run: it only carries Covers.
type line struct {
	Run
	// Covers says that no earlier run of the session is missing from the list.
	Covers bool `json:"covers,omitempty"`
	// Amends says that this is no run, but the last word on its session's latest.
	Amends bool `json:"amends,omitempty"`
}

func newID() string { return strings.ToLower(rand.Text()[:16]) }

func (s Store) openFile(id, suffix string) string { return filepath.Join(s.dir, openFolder, id+suffix) }

// add appends lines in one write, so that those of other processes never come between.
func (s Store) add(lines ...line) error {
	// A full disk may have left half a line, which must not swallow the next.
	text := bytes.NewBufferString("\n")
	encoder := json.NewEncoder(text)
	for _, l := range lines {
		if err := encoder.Encode(l); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	name := filepath.Join(s.dir, time.Now().UTC().Format(time.DateOnly)+daySuffix)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text.Bytes())
	return cmp.Or(err, file.Close())
}

// An Open run is one that this process is working on.
type Open struct {
	store Store
	log   *transcript.Log
	lock  *flock.Flock
	// first says that the session had no turn before this run.
	first bool
}

// Begin lists a run as running, until [Open.End] or the end of the process.
func (s Store) Begin(log *transcript.Log, origin transcript.Origin) *Open {
	start := transcript.RunStart{ID: newID(), Origin: origin}
	log.BeginRun(start)
	stored := log.Run()
	open := &Open{store: s, log: log, first: !log.HasPast()}
	open.lock = flock.New(s.openFile(start.ID, lockSuffix), flock.SetPermissions(0o600))
	_ = os.MkdirAll(filepath.Join(s.dir, openFolder), 0o700) // The lock fails without it.
	// The lock comes first, so that a run which has only just begun is not taken for killed.
	if locked, _ := open.lock.TryLock(); locked {
		// This is on the way to the first request, so the repository is looked for later.
		text, _ := json.Marshal(opening{start, stored.Session, stored.Started, log.Path() != ""})
		_ = os.WriteFile(s.openFile(start.ID, startSuffix), text, 0o600)
	}
	return open
}

// An opening is all that is known of an open run without its transcript.
type opening struct {
	transcript.RunStart
	Session transcript.Identity `json:"session"`
	Started time.Time           `json:"started"`
	Stored  bool                `json:"stored"`
}

// End lists the run with the result that decided its exit code. That is nil if it had none.
func (o *Open) End(result *streamio.Result) {
	run := describe(o.log.Run())
	run.Updated = time.Now().UTC().Truncate(time.Millisecond)
	run.Waiting = requestsOf(o.log.State())
	if result != nil {
		run.Status = result.Status
		run.Error = shortError(result.Error)
	} else if run.ModelCalls > 0 { // for a command, such as compact
		run.Status = streamio.Success
	}
	if o.log.Path() == "" { // The user wants none of the conversation kept.
		run.Prompt = ""
		run.Error = ""
		run.Waiting = nil
	}
	// Without its line the run stays open, and a listing reads its transcript.
	err := o.store.add(line{Run: run, Covers: o.first})
	_ = o.lock.Unlock()
	if err == nil {
		o.store.removeOpen(run.ID)
	}
}

func (s Store) removeOpen(id string) {
	_ = os.Remove(s.openFile(id, startSuffix))
	_ = os.Remove(s.openFile(id, lockSuffix))
}

// An Ending is how a task ended that has stages around its session, such as a
// checkout and a pull request. Its Error must be masked.
type Ending struct {
	transcript.Origin
	// SessionID is empty if the task did not get so far.
	SessionID string
	Status    streamio.Status
	Error     string
	PullURL   string
	// Overrules says that the task succeeded although its run did not.
	Overrules bool
}

// Conclude has the last word on a task's run, or lists a task that had no session.
func (s Store) Conclude(e Ending) {
	now := time.Now().UTC().Truncate(time.Millisecond)
	run := Run{SessionID: e.SessionID, Status: e.Status, Error: shortError(e.Error), PullURL: e.PullURL, Updated: now}
	switch {
	case s.home == "": // That is why the task failed.
		return
	case e.SessionID == "":
		run.ID = newID()
		run.Kind = e.Kind
		run.Name = e.Name
		run.Repository = RepositoryOf(e.Repository)
		run.Started = now
		run.CostUSD = new(0.0)
	case e.Status == streamio.Success && e.PullURL == "" && !e.Overrules:
		return // The run's own line says as much.
	}
	_ = s.add(line{Run: run, Amends: e.SessionID != ""})
}

// Prune drops the days whose last line is older than age. Runs of sessions that
// are still stored come back from their transcripts.
func (s Store) Prune(age time.Duration) {
	stale.Remove(s.dir, age, func(name string) bool { return !strings.HasSuffix(name, daySuffix) })
}
