package telemetry

import (
	"cmp"
	"context"
	"sync"
	"time"
)

const (
	interval      = 5 * time.Second
	exportTimeout = 10 * time.Second
	// patience is how long a collector may have been silent before a run that
	// has ended stops waiting for it. One that has taken an export gets longPatience.
	patience     = 500 * time.Millisecond
	longPatience = 2 * time.Second
)

// A signal is traces, metrics or logs.
type signal struct {
	to *collector
	// take returns what waits for export, or nil. Its caller holds the lock.
	take func() batch
}

// A batch makes one attempt to export what was taken from a signal.
type batch func(context.Context) error

func (e *Exporter) exportSoon() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// Close exports what is left, unless the collector has been silent for too long.
func (e *Exporter) Close() {
	e.mu.Lock()
	wait := patience
	if e.alive {
		wait = longPatience
	}
	if !e.silentSince.IsZero() {
		wait -= time.Since(e.silentSince)
	}
	e.mu.Unlock()

	close(e.closing)
	select {
	case <-e.done:
	case <-time.After(wait):
	}
	e.cancel()
	<-e.done
	e.http.CloseIdleConnections()
}

// work exports in the background, until the last export is over.
func (e *Exporter) work(ctx context.Context) {
	defer close(e.done)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for first := true; ; first = false {
		select {
		case <-ticker.C:
		case <-e.wake:
		case <-e.closing:
			e.export(ctx, first)
			return
		}
		e.export(ctx, first)
	}
}

// export sends all signals at once. The first time, it sends even those that are
// empty, so that the end of the run knows whether their collectors answer.
func (e *Exporter) export(ctx context.Context, first bool) {
	ctx, cancel := context.WithTimeout(ctx, exportTimeout)
	defer cancel()
	var sending sync.WaitGroup
	failures := make([]error, len(e.signals))
	asked := false

	e.mu.Lock()
	if e.silentSince.IsZero() {
		e.silentSince = time.Now()
	}
	for i, s := range e.signals {
		send := s.take()
		if send == nil && first {
			send = s.to.probe
		}
		if send == nil {
			continue
		}
		asked = true
		sending.Go(func() {
			if err := send(ctx); err != nil {
				failures[i] = s.to.explain(err)
			}
		})
	}
	e.mu.Unlock()

	sending.Wait()
	failure := cmp.Or(failures...)

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.problem == nil {
		e.problem = failure
	}
	if asked {
		e.hung = ctx.Err() != nil
		e.alive = failure == nil
	}
	if !e.hung {
		e.silentSince = time.Time{}
	}
}
