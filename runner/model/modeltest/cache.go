package modeltest

import (
	"crypto/sha256"
	"net/http"
	"slices"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

const (
	minCachedTokens = 1024
	// lookBack is how many blocks before a marker Anthropic looks for a hit.
	lookBack = 20
	// Anthropic forgets a prefix that goes unread for cacheLifetime.
	cacheLifetime = 5 * time.Minute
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
	now := r.sent()
	read := func(prefix digest, size int64) bool {
		last, hit := s.cache[prefix]
		if !hit || s.api == Anthropic && now.Sub(last) >= cacheLifetime {
			return false
		}
		s.cache[prefix] = now
		tokens.CachedInput = max(tokens.CachedInput, size)
		return true
	}
	shared := Request{System: r.sharedSystem, Tools: r.Tools}
	if r.sharedSystem != "" && shared.Tokens() >= minCachedTokens {
		prefix := sha256.Sum256(marshal([]any{r.Model, r.sharedSystem, r.Tools}))
		read(prefix, shared.Tokens())
		s.cache[prefix] = now
	}
	for _, marker := range markers {
		for n := marker; n >= max(marker-reach, 0); n-- {
			if _, known := s.cache[r.prefixes[n]]; known && read(r.prefixes[n], r.tokensBefore(n)) {
				break
			}
		}
	}
	for _, marker := range markers {
		s.cache[r.prefixes[marker]] = now
		if s.api == Anthropic || s.api == Responses {
			tokens.CacheWrite = r.tokensBefore(marker) - tokens.CachedInput
		}
	}
	tokens.Input = r.Tokens() - tokens.CachedInput - tokens.CacheWrite
	return tokens
}

// sent is the request's Date header, by which a test sets the fake's clock, or else now.
func (r *Request) sent() time.Time {
	if date, err := http.ParseTime(r.Header.Get("Date")); err == nil {
		return date
	}
	return time.Now()
}

// refresh answers a request for no output, which only reads and writes the cache.
func (s *Server) refresh(w http.ResponseWriter, req *Request) {
	billed := s.inputTokens(req)
	s.bill(billed, false)
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(marshal(object{"type": "message", "role": "assistant", "content": []any{}, "stop_reason": "max_tokens", "usage": object{
		"input_tokens": billed.Input, "cache_read_input_tokens": billed.CachedInput, "cache_creation_input_tokens": billed.CacheWrite, "output_tokens": 0,
	}}))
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
