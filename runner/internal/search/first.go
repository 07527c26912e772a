package search

import (
	"slices"
	"sync"
	"sync/atomic"
)

// first keeps the first limit items in some order, whichever order they come
// in. It is safe for concurrent use.
type first[T any] struct {
	limit   int
	compare func(a, b T) int

	mu    sync.Mutex
	items []T
	// cutoff is an item that did not make it, so nothing after it will.
	cutoff atomic.Pointer[T]
}

func (f *first[T]) admits(item T) bool {
	cutoff := f.cutoff.Load()
	return cutoff == nil || f.compare(item, *cutoff) < 0
}

func (f *first[T]) add(items ...T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.items = append(f.items, items...); len(f.items) > 2*f.limit {
		f.trim()
	}
}

func (f *first[T]) trim() {
	slices.SortFunc(f.items, f.compare)
	if len(f.items) <= f.limit {
		return
	}
	if cutoff := f.items[f.limit]; f.admits(cutoff) {
		f.cutoff.Store(&cutoff)
	}
	f.items = f.items[:f.limit]
}

// Results is what a search found.
type Results[T any] struct {
	Items []T
	// More says that the limit left some out.
	More bool
	// Skipped is empty when More is set, since such a search may pass over much of the tree.
	Skipped
}

// Skipped is what a search left out, apart from .git and what its caller hides.
type Skipped struct {
	// Unreadable counts the files and folders that could not be opened.
	Unreadable int
	Ignored    Sample
}

func (f *first[T]) results(skipped Skipped) Results[T] {
	f.trim()
	if f.cutoff.Load() != nil {
		return Results[T]{Items: f.items, More: true}
	}
	return Results[T]{Items: f.items, Skipped: skipped}
}
