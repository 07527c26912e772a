package changes

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
)

// LeftOut lists, sorted, the files that the running turn's calls created and that
// its patch would lack: ignored ones that a command made, and those too large to
// copy. A commit also lacks the ignored files that a tool wrote. Files that setup, a
// check or someone else made are not among them. Names are relative to the
// workspace. One that ends in a slash is a folder, and stands for all in it.
func (t *Tracker) LeftOut(ctx context.Context) ([]string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	changes, err := t.current(ctx)
	if changes == nil {
		return nil, err
	}
	names, _, err := t.uncovered(ctx)
	names = append(names, changes.Uncopied()...)
	slices.Sort(names)
	return names, err
}

func (t *Tracker) uncovered(ctx context.Context) (ignored, blocked []string, err error) {
	turn := t.turn
	whole := checkpoint.Span{From: turn.spans()[0].From, To: turn.span.To}
	return t.Store.Uncovered(ctx, whole, checkpoint.Origin{
		Began:      turn.timeline.began,
		Made:       turn.timeline.inCall,
		Others:     turn.others,
		AllIgnored: t.ForCommit,
	})
}

// clockTick is how far a file's time can lag behind the write.
const clockTick = 10 * time.Millisecond

// A timeline says when a turn's calls ran. No checkpoint looks at ignored files,
// so only their times tell who made them.
type timeline struct {
	began time.Time
	// bounds are the starts and ends of the calls, by turns.
	bounds []time.Time
	// quiet is when setup or a check last wrote, if that could be mistaken for a call's work.
	quiet time.Time
}

func (l *timeline) calling() bool { return len(l.bounds)%2 == 1 }

func (l *timeline) last() time.Time {
	if len(l.bounds) == 0 {
		return l.began
	}
	return l.bounds[len(l.bounds)-1]
}

func (l *timeline) startCall() {
	if l.calling() {
		return
	}
	waitForTick(l.quiet)
	start := time.Now().Add(-clockTick)
	if start.Before(l.last()) {
		start = l.last()
	}
	l.bounds = append(l.bounds, start)
}

func (l *timeline) endCalls() {
	if l.calling() {
		l.bounds = append(l.bounds, time.Now())
	}
}

func (l *timeline) startCheck() {
	l.endCalls()
	waitForTick(l.last())
}

func (l *timeline) endCheck() { l.quiet = time.Now() }

func (l *timeline) inCall(at time.Time) bool {
	passed := sort.Search(len(l.bounds), func(i int) bool { return l.bounds[i].After(at) })
	return passed%2 == 1
}

// waitForTick returns once a new file is sure to get a later time than since.
func waitForTick(since time.Time) {
	if !since.IsZero() {
		time.Sleep(clockTick - time.Since(since))
	}
}
