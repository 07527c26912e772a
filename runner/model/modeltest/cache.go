package modeltest

import (
	"slices"

	"github.com/blitz-runner/blitz/streamio"
)

const (
	minCachedTokens = 1024
	// lookBack is how many blocks before a marker Anthropic looks for a hit.
	lookBack = 20
)

// inputTokens splits a request's input into classes, and caches it. Anthropic
// caches only up to markers; the others cache by themselves, and of those only
// the Responses fake's model bills for writing.
func (s *Server) inputTokens(r *Request) streamio.Tokens {
	markers := r.markers()
	reach := lookBack
	if s.api != Anthropic && !r.noCacheWrite {
		markers = []int{0, len(r.Items)}
		reach = len(r.Items)
	}
	markers = slices.DeleteFunc(markers, func(n int) bool { return r.tokensBefore(n) < minCachedTokens })

	s.mu.Lock()
	defer s.mu.Unlock()
	var tokens streamio.Tokens
	for _, marker := range markers {
		for n := marker; n >= max(marker-reach, 0); n-- {
			if s.cache[r.prefixes[n]] {
				tokens.CachedInput = max(tokens.CachedInput, r.tokensBefore(n))
				break
			}
		}
	}
	for _, marker := range markers {
		s.cache[r.prefixes[marker]] = true
		if s.api == Anthropic || s.api == Responses {
			tokens.CacheWrite = r.tokensBefore(marker) - tokens.CachedInput
		}
	}
	tokens.Input = r.Tokens() - tokens.CachedInput - tokens.CacheWrite
	return tokens
}

// markers returns the number of items before each cache marker.
func (r *Request) markers() (markers []int) {
	if r.systemMarked {
		markers = append(markers, 0)
	}
	for i, item := range r.Items {
		if item.Marked {
			markers = append(markers, i+1)
		}
	}
	return markers
}

func wholeInput(t *streamio.Tokens) int64 { return t.Input + t.CachedInput + t.CacheWrite }
