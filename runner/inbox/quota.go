package inbox

import (
	"fmt"

	"github.com/blitz-runner/blitz/streamio"
)

// The most input lines that can wait, and their size together.
const (
	MaxLines = 10_000
	maxBytes = 128 << 20
)

// A Quota bounds the memory of lines that wait. To stop reading would do that
// too, but would hold up the approval or the interrupt that comes behind them.
// Inputs that no [streamio.Reader] read are their caller's to bound.
type Quota struct{ lines, bytes int }

// Refusal returns the error for a line that does not fit, or nil. what names
// those that wait.
func (q *Quota) Refusal(input streamio.Input, what string) *streamio.Error {
	source := streamio.SourceOf(input)
	if source.Size == 0 || (q.lines < MaxLines && q.bytes+source.Size <= maxBytes) {
		return nil
	}
	message := fmt.Sprintf("the line was dropped: at most %d %s, of %d MiB together, can wait; send it again once some are served", MaxLines, what, maxBytes>>20)
	return &streamio.Error{Code: "queue_full", Message: message, Line: source.Line}
}

// Hold counts a line as waiting.
func (q *Quota) Hold(input streamio.Input) { q.count(input, 1) }

// Free undoes [Quota.Hold].
func (q *Quota) Free(input streamio.Input) { q.count(input, -1) }

func (q *Quota) count(input streamio.Input, n int) {
	if size := streamio.SourceOf(input).Size; size > 0 {
		q.lines, q.bytes = q.lines+n, q.bytes+n*size
	}
}
