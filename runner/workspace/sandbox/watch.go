package sandbox

import (
	"regexp"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/sandbox/clean"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

const (
	// maxMatches bounds how often one command's output can wake the model.
	maxMatches = 10
	// maxWatched is how much of each line's start is matched and reported.
	maxWatched = 1000
	// maxBacklog bounds the output that waits for a pattern.
	maxBacklog = 64 << 10
)

// A watch finds lines in output that comes in pieces. It reads the output by itself,
// to see each line at once, and also one that is later drawn over.
type watch struct {
	plain clean.Plain
	mask  *secret.Stream
	// backlog is the output from before there was a pattern.
	backlog []byte

	pattern *regexp.Regexp
	found   chan string
	count   int
	line    []byte
}

// Watch returns the first ten whole lines of the output, masked, that match a
// pattern. They stay in what [Job.Read] returns. Call it once, when the job has just started.
func (j *Job) Watch(pattern *regexp.Regexp) <-chan string {
	c := j.output
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.watch
	w.pattern = pattern
	w.found = make(chan string, maxMatches)
	w.write(string(w.backlog))
	w.backlog = nil
	return w.found
}

func (w *watch) take(data []byte) {
	text := w.mask.Write(w.plain.Write(data))
	if w.pattern != nil {
		w.write(text)
	} else if len(w.backlog) < maxBacklog {
		w.backlog = append(w.backlog, text...)
	}
}

func (w *watch) write(text string) {
	for piece := range strings.Lines(text) {
		if w.count == maxMatches {
			return
		}
		piece, whole := strings.CutSuffix(piece, "\n")
		w.line = append(w.line, piece[:min(len(piece), maxWatched-len(w.line))]...)
		if !whole {
			return
		}
		if w.pattern.Match(w.line) {
			w.count++
			w.found <- strings.ToValidUTF8(string(w.line), "")
		}
		w.line = w.line[:0]
	}
}
