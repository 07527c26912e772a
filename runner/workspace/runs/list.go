package runs

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// UnknownKind is that of a run whose transcript does not say what started it.
const UnknownKind = "session"

// A listing gathers each run once.
type listing struct {
	Store
	runs []*Run
	byID map[string]*Run
	// latest is each session's last line, and covered the sessions that need not be read.
	latest  map[string]*Run
	covered map[string]bool
	// found are the lines that spare the next listing from reading the same transcripts.
	found []line
}

func newListing(s Store, size int) *listing {
	return &listing{Store: s, byID: make(map[string]*Run, size), latest: make(map[string]*Run, size), covered: make(map[string]bool, size)}
}

// List returns all runs, the latest first, and why any session could not be read.
// identify, which may be nil, can fill in what other records know of a run of [UnknownKind].
func (s Store) List(identify func(*Run)) (_ []*Run, unread []error, err error) {
	// In this order, a run that begins or ends meanwhile is not taken for killed.
	sessions, err := s.sessions.IDs()
	if err != nil {
		return nil, nil, err
	}
	open, err := s.openRuns()
	if err != nil {
		return nil, nil, err
	}
	l := newListing(s, len(sessions))
	if err := l.readDays(); err != nil {
		return nil, nil, err
	}
	for _, run := range open {
		l.addOpen(run)
	}
	stored := make(map[string]bool, len(sessions))
	for _, id := range sessions {
		stored[id] = true
		if l.covered[id] {
			continue
		}
		if err := l.addSession(id, identify); err != nil {
			unread = append(unread, err)
		}
	}
	if len(l.found) == 0 || s.add(l.found...) == nil {
		for _, run := range open {
			if !run.alive {
				s.removeOpen(run.ID)
			}
		}
	}
	return l.sorted(stored), unread, nil
}

// sorted leaves requests only where an answer could still reach them.
func (l *listing) sorted(stored map[string]bool) []*Run {
	slices.Reverse(l.runs) // Of two runs in one millisecond, the later line comes first.
	slices.SortStableFunc(l.runs, func(a, b *Run) int { return b.Started.Compare(a.Started) })
	for _, run := range l.runs {
		if !stored[run.SessionID] {
			run.Waiting = nil
		}
		delete(stored, run.SessionID) // It has gone on since its earlier runs.
	}
	return l.runs
}

func (l *listing) readDays() error {
	entries, err := os.ReadDir(l.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), daySuffix) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(l.dir, entry.Name()))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		l.readDay(text)
	}
	return nil
}

// readDay skips what is damaged. The transcript then makes up for it.
func (l *listing) readDay(text []byte) {
	for raw := range bytes.Lines(text) {
		if len(raw) == 1 {
			continue
		}
		read := &line{}
		if json.Unmarshal(raw, read) == nil {
			l.take(read)
		}
	}
}

func (l *listing) take(read *line) {
	if read.Covers {
		l.covered[read.SessionID] = true
	}
	known := l.byID[read.ID]
	switch {
	case read.Amends:
		if run := l.latest[read.SessionID]; run != nil {
			run.Status = read.Status
			run.Error = read.Error
			run.PullURL = read.PullURL
		}
	case read.Status == "":
	case known == nil:
		l.byID[read.ID] = &read.Run
		l.latest[read.SessionID] = &read.Run
		l.runs = append(l.runs, &read.Run)
	case read.Updated.After(known.Updated): // A run that forked is in two transcripts.
		*known = read.Run
	}
}

// keep takes a line that was made from a transcript, and saves it unless its run lives.
func (l *listing) keep(made line) {
	if known := l.byID[made.ID]; known != nil && !made.Updated.After(known.Updated) {
		return
	}
	if !made.Live() {
		l.found = append(l.found, made)
	}
	l.take(&made)
}

// An openRun has begun, and may not have its line yet.
type openRun struct {
	opening
	alive bool
}

func (s Store) openRuns() (open []openRun, err error) {
	entries, err := os.ReadDir(filepath.Join(s.dir, openFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		id, isStart := strings.CutSuffix(entry.Name(), startSuffix)
		if !isStart {
			continue
		}
		var run openRun
		if text, err := os.ReadFile(s.openFile(id, startSuffix)); err != nil || json.Unmarshal(text, &run.opening) != nil || run.ID != id {
			continue // It is being written or removed.
		}
		// Only the kernel can tell. Another process may have the run's id by now.
		lock := flock.New(s.openFile(id, lockSuffix), flock.SetFlag(os.O_RDONLY))
		free, err := lock.TryRLock()
		run.alive = err == nil && !free
		_ = lock.Close()
		open = append(open, run)
	}
	return open, err
}

func (l *listing) addOpen(open openRun) {
	if l.byID[open.ID] != nil {
		return
	}
	run := describe(transcript.Run{RunStart: open.RunStart, Session: open.Session, Updated: open.Started})
	run.CostUSD = nil
	if history, err := l.sessions.Read(open.Session.ID); err == nil && open.Stored {
		run.CostUSD = new(0.0) // unless it has written something
		stored := history.Runs()
		if i := slices.IndexFunc(stored, func(r transcript.Run) bool { return r.ID == open.ID }); i >= 0 {
			run = describe(stored[i])
		}
		run.Waiting = requestsOf(&history.State)
	}
	run.Started = open.Started
	run.Status = statusOf(run, open.alive)
	l.keep(line{Run: run})
}

// statusOf is the status of a run that has not said how it ended.
func statusOf(run Run, alive bool) streamio.Status {
	switch {
	case !alive:
		return cmp.Or(run.Status, Killed)
	case len(run.Waiting) > 0:
		return Waiting
	case run.Status != "":
		return Idle
	}
	return Running
}

// addSession reads the runs of a session that the lines do not cover.
func (l *listing) addSession(id string, identify func(*Run)) error {
	history, err := l.sessions.Read(id)
	if _, damaged := errors.AsType[*transcript.DamageError](err); damaged && l.sessions.Busy(id) || errors.Is(err, fs.ErrNotExist) {
		return nil // It is being made or removed.
	}
	if err != nil {
		return err
	}
	stored := history.Runs()
	found := len(l.found)
	alive := false
	for i, one := range stored {
		run := describe(one)
		if i == len(stored)-1 {
			run.Waiting = requestsOf(&history.State)
			alive = l.lives(run)
		}
		run.Status = statusOf(run, alive)
		run.Kind = cmp.Or(run.Kind, UnknownKind)
		if run.Kind == UnknownKind && identify != nil {
			identify(&run)
		}
		l.keep(line{Run: run})
	}
	if alive {
		return nil
	}
	if len(l.found) == found {
		l.found = append(l.found, line{Run: Run{SessionID: id}})
	}
	l.found[len(l.found)-1].Covers = true
	return nil
}

// lives reports whether a session's last run still has its process.
func (l *listing) lives(run Run) bool {
	if known := l.byID[run.ID]; known != nil {
		return known.Live()
	}
	// To try the lock could fail a run that wants it just then, so that is done only when in doubt.
	return run.Status == "" && l.sessions.Busy(run.SessionID)
}
