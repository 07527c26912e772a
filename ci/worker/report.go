package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// gatherFor is how long the news of a failure waits for others while its tick goes on.
const gatherFor = 5 * time.Minute

// A reporter hands on the records of one tick, and gathers its failures into digests.
type reporter struct {
	scheduler *Scheduler
	fleet     *fleet
	ctx       context.Context

	mu      sync.Mutex
	waiting []*Run
	timer   *time.Timer
	unsaved error
}

// add holds back the record of a failure until it is known whether the news got out.
func (r *reporter) add(run *Run) {
	listeners := r.fleet.settings.Workers
	if run.Status == streamio.Success || run.Status == Skipped || listeners.NotifyCommand+listeners.NotifyURL == "" {
		r.scheduler.OnRun(run)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = append(r.waiting, run)
	if len(r.waiting) == 1 {
		r.timer = time.AfterFunc(gatherFor, func() { _ = r.flush() }) // The last flush returns the error.
	}
}

// flush sends what is waiting, and returns what has kept records from being saved.
func (r *reporter) flush() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waiting) == 0 {
		return r.unsaved
	}
	r.timer.Stop()
	unheard := notify(r.ctx, r.scheduler.Base.Env, r.fleet.settings, r.waiting)
	for _, run := range r.waiting {
		if unheard != nil {
			run.NotifyError = unheard.Error()
			r.unsaved = errors.Join(r.unsaved, r.scheduler.folder(run.Worker, run.Dir).save(run))
		}
		r.scheduler.OnRun(run)
	}
	r.waiting = nil
	return r.unsaved
}
