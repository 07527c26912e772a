package transport

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/runner/internal/credential"
)

// The gap between two requests of a pool doubles with each wave of 429s, and
// shrinks by a twentieth with each request that is served.
const (
	firstGap    = 20 * time.Millisecond
	longestGap  = 10 * time.Second
	shortestGap = time.Millisecond
)

// A Pool makes the clients of many runs one customer of each API. They share
// connections, and a 429 holds them all back. Their proxy settings must be the
// same. The zero value is ready, and safe for concurrent use.
type Pool struct {
	// Ring lets them share credentials too.
	Ring credential.Ring

	mu    sync.Mutex
	http  *http.Client
	paces map[string]*pace
}

func (p *Pool) client(config Config) *Client {
	const idleConnections = 1024 // No more can be idle than were busy at once.
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.http == nil {
		p.http = newHTTP(config.Env, idleConnections)
		p.paces = map[string]*pace{}
	}
	api := config.Base.String()
	if p.paces[api] == nil {
		p.paces[api] = &pace{turn: make(chan struct{}, 1)}
	}
	return &Client{config, p.http, p.paces[api]}
}

// A pace spaces the requests to one API. A nil pace holds nothing back.
type pace struct {
	// turn is held by the first in line, so that the others keep their order.
	turn chan struct{}

	mu   sync.Mutex
	next time.Time
	gap  time.Duration
	// answers counts the requests that were served, and wave the times that gap grew.
	answers, wave int
}

// await returns when a request may be sent, with the wave that it is part of.
func (p *pace) await(ctx context.Context) (wave int, err error) {
	if p == nil {
		return 0, nil
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	for {
		wave, wait := p.admit()
		if wait <= 0 {
			return wave, nil
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

func (p *pace) admit() (wave int, wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if wait = time.Until(p.next); wait <= 0 {
		p.next = time.Now().Add(p.gap)
	}
	return p.wave, wait
}

func (p *pace) served() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answers++
	p.gap -= p.gap / 20
	if p.gap < shortestGap {
		p.gap = 0
	}
}

// refused holds every request back for wait, and returns how many have been served.
func (p *pace) refused(wave int, wait time.Duration) (answers int) {
	if p == nil {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(wait); until.After(p.next) {
		p.next = until
	}
	// The rest of a wave was sent before the gap grew, and says nothing new.
	if wave == p.wave {
		p.gap = min(max(2*p.gap, firstGap), longestGap)
		p.wave++
	}
	return p.answers
}
