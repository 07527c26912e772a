package forge_test

import (
	"slices"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// BenchmarkFirstRequest times a review of 300 files from the start of the
// process to its first request to the model. The checkout is at main, so the
// time includes the fetch, the checkout, and the fake forge's own work.
func BenchmarkFirstRequest(b *testing.B) {
	blitztest.Binary(b)
	for _, kind := range []forgetest.Kind{forgetest.GitHub, forgetest.GitLab} {
		b.Run(string(kind), func(b *testing.B) {
			var times []time.Duration
			var cpu time.Duration
			for b.Loop() {
				w := newWorld(b, kind, nil)
				event := w.Pushed(w.Pull(writer, "feature", manyFiles(300)), writer)
				asked := make(chan time.Time, len(reviewed()))
				w.before = func(int) { asked <- time.Now() }
				variables := slices.Concat(w.model(reviewed()...).Env(), event)
				started := time.Now()
				state := w.runWith(variables).want("incomplete").State // The model reads no more of the diff than it was given.
				cpu += state.UserTime() + state.SystemTime()
				times = append(times, (<-asked).Sub(started))
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "ms-median")
			b.ReportMetric(cpu.Seconds()*1000/float64(len(times)), "cpu-ms/job")
			b.ReportMetric(times[0].Seconds()*1000, "ms-least")
		})
	}
}
