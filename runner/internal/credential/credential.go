// Package credential gets the short-lived credentials of model providers: from
// a command of the user's, or from the chain of AWS, Google Cloud or Azure.
//
// Nothing is fetched until a request needs it, and no fetch takes longer than a
// minute. A program that is run starts in the user's home, and callers give it a
// guarded PATH, so that no file of a project can stand in for it.
package credential

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	fetchTimeout = time.Minute
	// margin keeps a cloud's credential from expiring on its way to the API.
	margin = 2 * time.Minute
)

// A Grant is a credential for a while.
type Grant struct {
	// Key is the key, token or secret.
	Key string
	// KeyID and SessionToken complete one of AWS.
	KeyID, SessionToken string
	// QuotaProject is the project that Google counts the request against.
	QuotaProject string
	// Renew is when to get another. Zero means never.
	Renew time.Time
}

// A Source gets a new grant.
type Source func(context.Context) (Grant, error)

// A Ring keeps grants by name, so that many models and runs fetch each once. The
// zero value is ready, and safe for concurrent use.
type Ring struct {
	mu    sync.Mutex
	slots map[string]*Slot
}

// Slot returns the slot with a name. The first call decides its source.
func (r *Ring) Slot(name string, source Source) *Slot {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.slots == nil {
		r.slots = map[string]*Slot{}
	}
	if r.slots[name] == nil {
		r.slots[name] = &Slot{source: source, turn: make(chan struct{}, 1)}
	}
	return r.slots[name]
}

// A Slot holds the present grant of one source.
type Slot struct {
	source Source
	// turn is held during a fetch. Unlike a mutex, it lets a waiter give up.
	turn chan struct{}

	mu    sync.Mutex
	grant Grant
	// first and last are when the first and the present grant came.
	first, last time.Time
}

// Get returns the grant, which it fetches if there is none or it is due.
func (s *Slot) Get(ctx context.Context) (Grant, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return Grant{}, context.Cause(ctx)
	}
	s.mu.Lock()
	grant := s.grant
	s.mu.Unlock()
	if grant.Key != "" && (grant.Renew.IsZero() || time.Now().Before(grant.Renew)) {
		return grant, nil
	}
	// The caller's context would bring its HTTP trace along.
	own, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	grant, err := s.source(own)
	switch {
	case ctx.Err() != nil:
		return Grant{}, context.Cause(ctx)
	case err != nil && own.Err() != nil:
		return Grant{}, errors.New("no credential came within a minute")
	case err != nil:
		return Grant{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grant = grant
	s.last = time.Now()
	if s.first.IsZero() {
		s.first = s.last
	}
	return grant, nil
}

// Refused takes note that the API refused a request that began at a time. It
// reports whether that may be due to a grant's age, in which case the next
// [Slot.Get] gives a newer one.
func (s *Slot) Refused(began time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last.Before(began) {
		s.grant = Grant{}
	}
	return s.first.Before(began)
}

func renewal(expiry time.Time) time.Time {
	if expiry.IsZero() {
		return expiry
	}
	return expiry.Add(-margin)
}
