package streamio

import (
	"io"
	"sync"
	"time"
)

const (
	// outletBacklog is how many bytes may wait before Write waits too.
	outletBacklog = 128 << 10
	// burstPause lets a burst gather, where each line would cost a system call.
	burstPause = 200 * time.Microsecond
)

// An Outlet passes bytes on at once, in the background. What arrives during one
// write goes out together in the next, so a burst costs few system calls and a
// lone line is never held back. Unlike a blocked pipe, it can be given up on.
type Outlet struct {
	out io.Writer

	mu      sync.Mutex
	changed sync.Cond
	waiting []byte
	spare   []byte
	writing bool
	err     error
	failed  chan struct{}
}

// NewOutlet returns an outlet to out.
func NewOutlet(out io.Writer) *Outlet {
	o := &Outlet{out: out, failed: make(chan struct{})}
	o.changed.L = &o.mu
	return o
}

// Write queues p whole. It waits while the reader is far behind.
func (o *Outlet) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.err == nil && len(o.waiting) > outletBacklog {
		o.changed.Wait()
	}
	if o.err != nil {
		return 0, o.err
	}
	o.waiting = append(o.waiting, p...)
	if !o.writing {
		o.writing = true
		go o.drain()
	}
	return len(p), nil
}

func (o *Outlet) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for writes := 1; o.err == nil && len(o.waiting) > 0; writes++ {
		batch := o.waiting
		o.waiting = o.spare[:0]
		o.changed.Broadcast()
		o.mu.Unlock()
		_, err := o.out.Write(batch)
		if writes > 1 {
			time.Sleep(burstPause)
		}
		o.mu.Lock()
		o.spare = batch
		o.fail(err)
	}
	o.writing = false
	o.changed.Broadcast()
}

// Flush waits until all is written, and returns the first failure.
func (o *Outlet) Flush() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.err == nil && o.writing {
		o.changed.Wait()
	}
	return o.err
}

// Abandon gives up on the reader: every Write and Flush returns cause.
func (o *Outlet) Abandon(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fail(cause)
}

// Failed is closed once a write has failed or the reader was given up on.
func (o *Outlet) Failed() <-chan struct{} { return o.failed }

func (o *Outlet) fail(err error) {
	if err != nil && o.err == nil {
		o.err = err
		close(o.failed)
		o.changed.Broadcast()
	}
}
