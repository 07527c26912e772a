// Package headroom puts off the first garbage collection until start-up is over.
//
// The libraries' own initialisers allocate enough to start one before main, and
// it would take about a tenth of the time to the first request. This package
// imports almost nothing, so it is initialised before them.
package headroom

import (
	"runtime"
	"runtime/debug"
)

func init() {
	usual := debug.SetGCPercent(200)
	// The cleanup runs after the first collection, which finds this garbage.
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
