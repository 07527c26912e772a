package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/blitz-runner/blitz/ci/batch"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestATerminalGetsABarAndOnlyTheFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		view := newBatchView(&screen, true)
		view.Begin(batch.Progress{Due: 4, SpentUSD: new(0.0)})
		time.Sleep(time.Minute)
		view.Result(&streamio.Result{ID: "fine"}, batch.Progress{Due: 4, Succeeded: 1, SpentUSD: new(0.5), CapUSD: 5})
		view.Result(&streamio.Result{ID: "\x1b]0;title\a", IsError: true, Error: "broke"}, batch.Progress{Due: 4, Succeeded: 1, Failed: 1})
		blitztest.Contains(t, screen.String(), "\r\x1b[K[#####               ] 1/4 · $0.50 of $5.00 · about 3m00s left\r", "broke\n[##########  ")
		blitztest.Lacks(t, screen.String(), "fine", "\x1b]")
	})
}
