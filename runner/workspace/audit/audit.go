// Package audit keeps the log of every tool call and of the decision on it.
//
// The log is a file a day, BLITZ_HOME/audit/2006-01-02.jsonl by UTC, that only
// its owner can read. Each entry is one line and one append, so any number of
// processes can share a file. Entries are masked and then bounded. Whoever
// starts a day's file removes those that are past their age.
package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	goccy "github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/kit/stale"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

const maxArgsBytes, maxTextBytes = 8 << 10, 2 << 10

// An Entry is one line. Write one with the Decision before a call runs, so that
// a killed run leaves a record, and one with the Outcome after it.
type Entry struct {
	// Time is set by [Log.Write].
	Time      string `json:"time"`
	SessionID string `json:"session_id"`
	Workspace string `json:"workspace,omitempty"`
	Turn      int    `json:"turn,omitempty"`
	Agent     string `json:"agent,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Tool      string `json:"tool"`
	// Args that are too long become a string that holds their two ends.
	Args   json.RawMessage `json:"args,omitempty"`
	Detail string          `json:"detail,omitempty"`

	// Decision is allow or deny. By is what decided, such as a rule, the mode,
	// the user or the reviewer.
	Decision string `json:"decision,omitempty"`
	By       string `json:"by,omitempty"`
	Reason   string `json:"reason,omitempty"`

	// Outcome is ok or error.
	Outcome    string `json:"outcome,omitempty"`
	ExitCode   *int   `json:"exit_code,omitempty"`
	DurationMS int64  `json:"duration_ms,omitempty"`
}

// A Log is safe for concurrent use.
type Log struct {
	dir    string
	masker *secret.Masker
	maxAge time.Duration

	mu   sync.Mutex
	day  string
	file *os.File
}

// New returns the log under blitzHome. It touches nothing before the first entry.
func New(blitzHome string, masker *secret.Masker, maxAge time.Duration) *Log {
	return &Log{dir: filepath.Join(blitzHome, "audit"), masker: masker, maxAge: maxAge}
}

// Write appends an entry.
func (l *Log) Write(e Entry) error {
	now := time.Now().UTC()
	e.Time = now.Format("2006-01-02T15:04:05.000Z")
	line, err := l.encode(e)
	if err == nil {
		err = l.append(now.Format(time.DateOnly), line)
	}
	if err != nil {
		return fmt.Errorf("cannot write the audit log: %w; set BLITZ_HOME to a folder that can be written", err)
	}
	return nil
}

func (l *Log) encode(e Entry) ([]byte, error) {
	// Masking comes first: half a secret would not be recognised.
	for _, text := range []*string{&e.Workspace, &e.Agent, &e.Tool, &e.Detail, &e.By, &e.Reason} {
		*text = model.Excerpt(l.masker.Mask(*text), maxTextBytes)
	}
	e.Args = l.masker.MaskJSON(e.Args)
	if len(e.Args) > maxArgsBytes || len(e.Args) > 0 && !json.Valid(e.Args) {
		var err error
		if e.Args, err = goccy.Marshal(model.Excerpt(l.masker.Mask(string(e.Args)), maxArgsBytes)); err != nil {
			return nil, err
		}
	}
	line, err := goccy.MarshalWithOption(e, goccy.DisableHTMLEscape())
	return append(line, '\n'), err
}

func (l *Log) append(day string, line []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.day != day {
		if err := l.open(day); err != nil {
			return err
		}
	}
	_, err := l.file.Write(line)
	return err
}

func (l *Log) open(day string) error {
	if err := l.close(); err != nil {
		return err
	}
	path := filepath.Join(l.dir, day+".jsonl")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(l.dir, 0o700); err != nil {
			return err
		}
		stale.Remove(l.dir, l.maxAge, func(name string) bool {
			_, notOurs := time.Parse(time.DateOnly+".jsonl", name)
			return notOurs != nil
		})
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	}
	if err != nil {
		return err
	}
	l.day = day
	l.file = file
	return nil
}

// Close closes the day's file, if one is open.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.close()
}

func (l *Log) close() error {
	file := l.file
	l.day = ""
	l.file = nil
	if file == nil {
		return nil
	}
	return file.Close()
}
