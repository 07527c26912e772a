// Package headroom paces the garbage collector while the heap is small.
//
// The libraries' own initialisers allocate enough to start a collection before
// main, which would take about a tenth of the time to the first request. This
// package imports almost nothing, so it is initialised before them, and puts
// that collection off. Afterwards the heap may double, as is usual, but for the
// part that the libraries hold for good. GOGC, if set, replaces all this.
package headroom

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// Go collects no heap below floor times its percentage.
	floor, usualPercent = 4 << 20, 100

	// The sizes at which the first collection is due, and at the least any other.
	firstGoal, leastGoal = 7 << 20, 5 << 20
	// permanent is about what is live before a session has begun.
	permanent = 2_500_000
)

func init() {
	if chosen := debug.SetGCPercent(100 * firstGoal / floor); chosen != usualPercent {
		debug.SetGCPercent(chosen)
		return
	}
	paceAfterCollection()
}

// paceAfterCollection leaves garbage, whose cleanup runs after the next collection.
func paceAfterCollection() {
	runtime.AddCleanup(new(*int), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
		paceAfterCollection()
	}, struct{}{})
}

// percentFor is how far a heap with so many live bytes may grow.
func percentFor(live uint64) int {
	goal := max(2*live, leastGoal+permanent) - permanent
	return int(min(100*(goal-live)/live, 100*leastGoal/floor))
}
