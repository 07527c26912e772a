package transcript

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
)

// A medium holds a log's lines: a session's folder, or memory.
type medium interface {
	append(line []byte) error
	read() ([]byte, error)
	// describe keeps the summary that listings read.
	describe(Info)
	path() string
	close() error
}

// A Log is an open session, with this process as its one writer. It is safe
// for concurrent use.
type Log struct {
	// From is the stored session that [Store.Choose] resumed or forked, if any.
	From string

	mu     sync.Mutex
	medium medium
	state  State
	lines  int
	line   bytes.Buffer
	err    error

	callPrefix string
	// run sums the entries since [Log.BeginRun]. unmarked is its start, until an entry has carried that.
	run      Run
	unmarked *RunStart
}

// InMemory starts a session that is never stored. It goes on from a history,
// which may be empty.
func InMemory(from *History, identity Identity) *Log {
	log := &Log{medium: &memory{lines: from.raw}, state: from.State, lines: from.lines}
	identity.Format = Format
	identity.ID = newID()
	_ = log.Append(Entry{Session: &identity}) // Memory does not fail.
	return log
}

// Append writes an entry. After one failed write, all later ones fail too, so
// that nothing is done that the log cannot record.
func (l *Log) Append(entry Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.append(&entry)
}

func (l *Log) append(entry *Entry) error {
	entry.ID = l.lines + 1
	entry.Time = time.Now().UTC().Truncate(time.Millisecond)
	entry.Run = l.unmarked
	// The state moves on even when the disk does not, so costs stay true.
	if err := l.state.apply(entry, false); err != nil {
		return fmt.Errorf("recording the session: %w", err)
	}
	l.lines++
	l.unmarked = nil
	l.run.count(entry, l.state.Identity)
	if l.err != nil {
		return l.err
	}
	l.line.Reset()
	// goccy would first compile every kind of entry, which delays the first
	// request by a millisecond and saves only microseconds a step.
	encoder := json.NewEncoder(&l.line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(entry)
	if err == nil {
		err = l.medium.append(l.line.Bytes())
	}
	if err != nil {
		l.err = fmt.Errorf("the session cannot be saved: %w; free some space and resume it, or use --no-session-persistence", err)
	} else if entry.Session != nil || entry.Turn != nil || entry.End != "" {
		l.medium.describe(l.state.Info())
	}
	return l.err
}

// Reserve records the worst cost of a model call, and returns the entry's id.
func (l *Log) Reserve(costUSD *float64) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := &Entry{Reserve: &Reservation{costUSD}}
	err := l.append(entry)
	return entry.ID, err
}

// Reply records a model's message, after giving its calls their ids.
func (l *Log) Reply(message *model.Message) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, call := range message.Calls() {
		call.ID = l.nextID("call")
		if l.callPrefix != "" {
			call.ID = l.callPrefix + strings.TrimPrefix(call.ID, "call-")
		}
		// Some servers number each reply's calls from zero, or not at all.
		for n := l.state.numbers["call"]; !plainID(call.WireID) || l.state.wireIDs[call.WireID]; n++ {
			call.WireID = fmt.Sprintf("call%05d", n)
		}
		l.state.wireIDs[call.WireID] = true
	}
	return l.append(&Entry{Message: message})
}

// Result records the outcome of a call.
func (l *Log) Result(call *model.Call, result model.Result) error {
	result.ID = call.ID
	result.WireID = call.WireID
	result.Name = call.Name
	return l.Append(Entry{Message: &model.Message{Role: model.User, Blocks: []model.Block{{Result: &result}}}})
}

func plainID(id string) bool {
	return id != "" && len(id) <= 40 && spelling.IsPlain(id, "_-")
}

func (l *Log) nextID(kind string) string {
	l.state.numbers[kind]++
	return kind + "-" + strconv.Itoa(l.state.numbers[kind])
}

// Ask records that a call waits for count requests of a kind, approval or
// question, and returns their ids. A call that was already waiting for them
// keeps the ids that it had. A resumed run does not ask a transient request again.
func (l *Log) Ask(kind, callID string, count int, transient bool) ([]string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, open := range l.state.Open {
		if !transient && open.Call.ID == callID && len(open.Requests) == count && strings.HasPrefix(open.Requests[0], kind+"-") {
			return open.Requests, nil
		}
	}
	ids := make([]string, count)
	for i := range ids {
		ids[i] = l.nextID(kind)
	}
	request := &Request{IDs: ids, CallID: callID}
	if transient {
		request = &Request{IDs: ids, Transient: callID}
	}
	return ids, l.append(&Entry{Request: request})
}

// Answerable reports whether the request with this id waits, or is yet to come.
func (l *Log) Answerable(id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	kind, digits, _ := strings.Cut(id, "-")
	n, err := strconv.Atoi(digits)
	return err == nil && strconv.Itoa(n) == digits &&
		(n > l.state.numbers[kind] || slices.ContainsFunc(l.state.Open, func(open OpenCall) bool { return slices.Contains(open.Requests, id) }))
}

// Messages returns the conversation, at the same cost however long it is.
func (l *Log) Messages() []*model.Message {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.state.Messages)
}

// Len is the id of the latest entry.
func (l *Log) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines
}

// Seen returns the digest of a file as the agent last saw it, or "".
func (l *Log) Seen(path string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.seen[path]
}

// Identity returns the session's id, name and workspace.
func (l *Log) Identity() Identity {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.Identity
}

// State returns a copy of the state, which later entries do not change.
func (l *Log) State() *State {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.lend()
}

// History reads the whole log back.
func (l *Log) History() (*History, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.history()
}

func (l *Log) history() (*History, error) {
	data, err := l.medium.read()
	if err != nil {
		return nil, err
	}
	return parse(l.medium.path(), data)
}

// Rewind takes the conversation back to before the turn that began at entry.
func (l *Log) Rewind(entry int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.rewind(&Entry{Rewind: entry})
}

func (l *Log) rewind(entry *Entry) error {
	if err := l.append(entry); err != nil {
		return err
	}
	history, err := l.history()
	if err != nil {
		l.err = err
		return err
	}
	l.state = history.State
	l.medium.describe(l.state.Info())
	return nil
}

// Path is the log's file, or "" for a session in memory.
func (l *Log) Path() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.medium.path()
}

// Err returns the failed write that stopped the log, if any.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Close lets another process open the session.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.medium.close()
}
