package hook

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/kit/prose"
)

const (
	// maxLogBytes is the size at which the log of failures starts again. The one before is kept.
	maxLogBytes = 256 << 10
	// recentFailures is how many of a hook's are listed.
	recentFailures = 5
)

// A Listing is a hook as people are shown it.
type Listing struct {
	Event      Name      `json:"event"`
	Type       string    `json:"type"`
	Match      string    `json:"match,omitempty"`
	If         string    `json:"if,omitempty"`
	Runs       string    `json:"runs"`
	FailClosed bool      `json:"fail_closed"`
	Source     string    `json:"source"`
	Failures   []Failure `json:"failures"`
}

// A Failure is one time that a hook did not work, in this run or another.
type Failure struct {
	Time  time.Time `json:"time"`
	Error string    `json:"error"`
}

// Listings are hooks in the order of their events.
type Listings []Listing

// List returns the hooks with their latest failures, oldest first.
func (s *Set) List() Listings {
	failures := s.failures.read()
	listings := Listings{}
	for _, event := range Names() {
		for _, h := range s.hooks[event] {
			recent := failures[s.key(h)]
			listings = append(listings, Listing{
				Event: event, Type: cmp.Or(h.Type, "function"), Match: h.Match, If: h.If, Runs: s.config.Masker.Mask(h.Summary()),
				FailClosed: h.FailClosed, Source: h.Source, Failures: append([]Failure{}, recent[max(len(recent)-recentFailures, 0):]...),
			})
		}
	}
	return listings
}

func (l Listings) String() string {
	var text strings.Builder
	for i, h := range l {
		if i == 0 || l[i-1].Event != h.Event {
			fmt.Fprintln(&text, h.Event)
		}
		about := h.Source
		if h.Match != "" {
			about += "; match " + h.Match
		}
		if h.If != "" {
			about += "; if " + h.If
		}
		if h.FailClosed {
			about += "; fails closed"
		}
		fmt.Fprintf(&text, "  %s: %s\n    %s\n", h.Type, prose.OneLine(h.Runs), prose.OneLine(about))
		for _, failure := range h.Failures {
			fmt.Fprintf(&text, "    failed %s: %s\n", failure.Time.Format(time.RFC3339), prose.OneLine(failure.Error))
		}
	}
	return cmp.Or(text.String(), "No hook applies.\n")
}

// key names a hook from run to run, wherever in its file it moves.
func (s *Set) key(h *Hook) string {
	owner := ""
	if h.OfProject() {
		owner = s.config.Dir
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{owner, string(h.Event), h.Match, h.If, h.Summary()}))
	return fmt.Sprintf("%x", sum[:8])
}

// A failureLog is shared by all runs. It is a help in finding faults, so its
// own are passed over.
type failureLog struct{ home string }

type loggedFailure struct {
	Hook string `json:"hook"`
	Failure
}

func (l failureLog) paths() (current, former string) {
	return filepath.Join(l.home, "hook-failures.jsonl"), filepath.Join(l.home, "hook-failures.old.jsonl")
}

func (l failureLog) add(key, reason string) {
	current, former := l.paths()
	if info, err := os.Stat(current); err == nil && info.Size() > maxLogBytes {
		_ = os.Rename(current, former)
	}
	_ = os.MkdirAll(l.home, 0o700)
	if file, err := os.OpenFile(current, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_ = json.NewEncoder(file).Encode(loggedFailure{key, Failure{time.Now().UTC().Truncate(time.Second), reason}})
		_ = file.Close()
	}
}

func (l failureLog) read() map[string][]Failure {
	failures := map[string][]Failure{}
	current, former := l.paths()
	for _, path := range []string{former, current} {
		text, _ := os.ReadFile(path)
		for line := range bytes.Lines(text) {
			var logged loggedFailure
			if json.Unmarshal(line, &logged) == nil {
				failures[logged.Hook] = append(failures[logged.Hook], logged.Failure)
			}
		}
	}
	return failures
}
