package search

import (
	"cmp"
	"strings"
	"sync/atomic"
)

// sampleSize is how many paths of a Sample are named.
const sampleSize = 5

// A Sample counts some paths, and names the shallowest. A folder's ends in a slash.
type Sample struct {
	Paths []string
	Count int
}

// A sampler gathers a Sample. It is safe for concurrent use.
type sampler struct {
	paths first[string]
	count atomic.Int64
}

func newSampler() *sampler {
	shallowest := func(a, b string) int {
		return cmp.Or(depth(strings.TrimSuffix(a, "/"))-depth(strings.TrimSuffix(b, "/")), strings.Compare(a, b))
	}
	return &sampler{paths: first[string]{limit: sampleSize, compare: shallowest}}
}

func (s *sampler) add(path string) {
	s.count.Add(1)
	if s.paths.admits(path) {
		s.paths.add(path)
	}
}

func (s *sampler) sample() Sample {
	s.paths.trim()
	return Sample{Paths: s.paths.items, Count: int(s.count.Load())}
}
