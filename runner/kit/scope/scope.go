// Package scope ties values to something that lasts a while, such as a workspace
// or an agent's turn, without that owner knowing their types.
package scope

import (
	"reflect"
	"slices"
	"sync"
)

// A Scope is safe for concurrent use. Its zero value is empty and open.
type Scope struct {
	values sync.Map // reflect.Type to func() any

	mu       sync.Mutex
	cleanups []func()
}

// Get returns the scope's value of a type. The first call makes it.
func Get[T any](s *Scope, create func() T) T {
	key := reflect.TypeFor[T]()
	get, found := s.values.Load(key)
	if !found {
		get, _ = s.values.LoadOrStore(key, sync.OnceValue(create))
	}
	return get.(func() T)()
}

// Defer has [Scope.Close] call a function.
func (s *Scope) Defer(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

// Close calls the deferred functions once each, the latest first.
func (s *Scope) Close() {
	s.mu.Lock()
	cleanups := s.cleanups
	s.cleanups = nil
	s.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}
