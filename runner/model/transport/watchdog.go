package transport

import (
	"context"
	"fmt"
	"time"
)

// keepAliveIdles is how many idle periods keep-alives alone may fill. They show
// that the connection lives, which a stuck model's does too.
const keepAliveIdles = 6

// A watchdog cancels a request that has waited too long on the network. It runs
// only between start and stop, so a slow reader of events never trips it.
type watchdog struct {
	idle  time.Duration
	timer *time.Timer
	since time.Time
	// waited is the time spent on the network since the last event.
	waited time.Duration
}

func newWatchdog(idle time.Duration, cancel context.CancelCauseFunc) *watchdog {
	w := &watchdog{idle: idle}
	w.timer = time.AfterFunc(time.Hour, func() {
		cancel(fmt.Errorf("the server sent nothing for %s; if the model is that slow, raise BLITZ_IDLE_TIMEOUT", idle))
	})
	w.timer.Stop()
	return w
}

func (w *watchdog) start() {
	w.since = time.Now()
	w.timer.Reset(min(w.idle, keepAliveIdles*w.idle-w.waited))
}

func (w *watchdog) stop() { w.timer.Stop() }

// guard runs one read of the stream under the timer.
func (w *watchdog) guard(read func() (int, error)) (int, error) {
	w.start()
	n, err := read()
	w.stop()
	w.waited += time.Since(w.since)
	return n, err
}
