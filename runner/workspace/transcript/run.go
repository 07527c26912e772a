package transcript

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// An Origin says what started a run.
type Origin struct {
	// Kind is the front end, such as exec, background, worker or batch.
	Kind string `json:"kind"`
	// Name is that of the worker, the task or the background run.
	Name string `json:"name,omitempty"`
	// Repository is what the run works on, if that is not where its workspace lies.
	Repository string `json:"repository,omitempty"`
}

// A RunStart marks the first entry that a run wrote.
type RunStart struct {
	ID string `json:"id"`
	Origin
}

// An Outcome is what a turn's result said, beside its status.
type Outcome struct {
	Error        string                  `json:"error,omitempty"`
	Verified     []streamio.Verification `json:"verified,omitempty"`
	FilesChanged []string                `json:"files_changed,omitempty"`
}

// A Run is the part of a session that one process wrote.
type Run struct {
	RunStart
	// Session is the one that the run last worked in.
	Session          Identity
	Started, Updated time.Time
	Model            string
	// Title is that of the run's first turn, which it may have taken up.
	Title string
	// Turns counts those that the run began.
	Turns int
	// Status is that of the latest turn, and empty while that has not ended.
	Status streamio.Status
	Error  string
	Spend  Spend
}

// count folds in one of the run's entries. session is the one that it belongs to.
func (r *Run) count(e *Entry, session Identity) {
	switch {
	case e.Message != nil:
	case e.Epoch != nil:
		r.Model = e.Epoch.Model
		return
	case e.Turn != nil:
		if r.Turns == 0 {
			r.Title = Turn{Prompt: *e.Turn}.Title()
		}
		r.Turns++
		r.Status = ""
		r.Error = ""
	case e.Reserve != nil:
		r.Spend.reserve(e.ID, e.Reserve)
	case e.Settle != nil:
		r.Spend.settle(e.Settle)
	case e.Release != 0:
		delete(r.Spend.reserved, e.Release)
	case e.End != "":
		r.Status = e.End
		if e.Outcome != nil {
			r.Error = e.Outcome.Error
		}
	default: // It may be a later run's, which opens the session before it begins.
		return
	}
	r.Session = session
	r.Updated = e.Time
}

// BeginRun says that the entries from here on are those of a new run. It writes nothing.
func (l *Log) BeginRun(start RunStart) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unmarked = &start
	l.run = Run{RunStart: start, Session: l.state.Identity, Started: time.Now().UTC().Truncate(time.Millisecond), Model: l.state.Epoch.Model}
	l.run.Updated = l.run.Started
	if len(l.state.Turns) > 0 {
		l.run.Title = l.state.LastTurn().Title()
	}
}

// HasPast reports whether the session has ever had a turn or a model call.
func (l *Log) HasPast() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.numbers["turn"] > 0 || l.state.Spend.reserved != nil
}

// Run returns a copy of the present run.
func (l *Log) Run() Run {
	l.mu.Lock()
	defer l.mu.Unlock()
	run := l.run
	run.Session = l.state.Identity
	run.Spend.reserved = maps.Clone(run.Spend.reserved)
	return run
}

// Runs returns the runs that worked in this session, the oldest first. Those that
// came with a fork or an import are left out, so that no cost is counted twice.
// Where a log does not mark its runs, each turn counts as one, with no origin.
func (h *History) Runs() []Run {
	var runs []*Run
	var session Identity
	var model, title string
	current := &Run{}
	marked := false
	for _, e := range h.all {
		switch {
		case e.Imported:
			runs = nil
			current = &Run{}
			marked = false
		case e.Session != nil:
			// Only a marked run can be followed into a fork.
			if e.Session.ID != session.ID && !marked {
				current = &Run{}
			}
			session = *e.Session
		case e.Epoch != nil:
			model = e.Epoch.Model
		case e.Turn != nil && (e.Turn.Message == nil || len(e.Turn.Message.Blocks) == 0):
			continue // Only a turn that was rewound can be so.
		case e.Turn != nil:
			title = Turn{Prompt: *e.Turn}.Title()
		}
		marked = marked || e.Run != nil
		// A turn that came with a fork or an import may be taken up with no new prompt.
		takenUp := e.Reserve != nil && current.ID == ""
		if e.Run != nil || !marked && (e.Turn != nil || takenUp) {
			start := cmp.Or(e.Run, &RunStart{ID: fmt.Sprintf("%s.%d", session.ID, e.ID)})
			current = &Run{RunStart: *start, Session: session, Started: e.Time, Updated: e.Time, Model: model, Title: title}
			runs = append(runs, current)
		}
		// An epoch comes before its turn, so in an unmarked log it is not the last turn's.
		if marked || e.Epoch == nil || current.Status == "" {
			current.count(e, session)
		}
	}
	var own []Run
	for _, run := range runs {
		if run.Session.ID == session.ID {
			own = append(own, *run)
		}
	}
	return own
}
