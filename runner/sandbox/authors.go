package sandbox

import (
	"slices"
	"sync"
	"time"
)

// tick is how far the clock that stamps files may lag.
const tick = 10 * time.Millisecond

// authors tells the blocked files that the agent wrote itself, such as the key of
// a test, from those that came from outside. It is safe for concurrent use.
type authors struct {
	mu sync.Mutex
	// running counts the foreground commands, and spans are the times at which they ran.
	running int
	spans   []span
	// edits are the latest of each file by a file tool.
	edits map[string]span
	// seen says of each file that the lookout saw written whether a command ran then.
	seen map[string]bool
	// written is what [Sandbox.Written] has yet to return.
	written []string
}

type span struct{ from, to time.Time }

func (s span) holds(t time.Time) bool { return t.After(s.from) && t.Before(s.to) }

// begin records a foreground command.
func (a *authors) begin() (end func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running++
	start := time.Now()
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.running--
		a.spans = append(a.spans, span{start.Add(-tick), time.Now()})
	}
}

func (a *authors) anyCommand() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.spans) > 0
}

// WillWrite says that a file tool is about to write these files. The agent knows
// what they will hold, so they stay open to commands even if that blocks them.
func (s *Sandbox) WillWrite(paths []string) {
	a := &s.authors
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, path := range paths {
		if a.edits == nil {
			a.edits = map[string]span{}
		}
		a.edits[path] = span{time.Now().Add(-tick), time.Now().Add(time.Second)}
	}
	a.written = append(a.written, paths...)
}

// Written returns the files that the agent has written since the last call, and
// that are still there: all of the file tools', and the blocked ones of commands.
func (s *Sandbox) Written() []string {
	a := &s.authors
	a.mu.Lock()
	defer a.mu.Unlock()
	written := a.written
	a.written = nil
	slices.Sort(written)
	return existing(slices.Compact(written))
}

// saw records that a file has just been written. With onlyIfNew, it may have been.
func (a *authors) saw(path string, onlyIfNew bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.seen == nil {
		a.seen = map[string]bool{}
	}
	if _, known := a.seen[path]; !known || !onlyIfNew {
		if a.seen[path] = a.running > 0; a.seen[path] && !onlyIfNew {
			a.written = append(a.written, path)
		}
	}
}

// agentWrote reports whether a file was last written by a file tool, or while a foreground command ran.
func (a *authors) agentWrote(path string) bool {
	changed, err := changeTime(path)
	if err != nil {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	byCommand, seen := a.seen[path]
	return byCommand || a.edits[path].holds(changed) ||
		!seen && slices.ContainsFunc(a.spans, func(s span) bool { return s.holds(changed) })
}
