package sandbox

import (
	"regexp"
	"strings"
)

const (
	// maxMatches bounds how often one command's output can wake the model.
	maxMatches = 10
	// maxWatched is how much of each line's start is matched and reported.
	maxWatched = 1000
)

// A watch finds lines in output that comes in pieces.
type watch struct {
	pattern *regexp.Regexp
	found   chan string
	count   int
	line    []byte
}

// Watch returns the first ten whole lines of the output, masked, that match a
// pattern. They stay in what [Job.Read] returns. Call it once, before that.
func (j *Job) Watch(pattern *regexp.Regexp) <-chan string {
	c := j.output
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watch = &watch{pattern: pattern, found: make(chan string, maxMatches)}
	c.watch.write(string(c.head) + string(c.tail))
	return c.watch.found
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
