package streamio

import "time"

// A Stamper numbers events from 1. It is not safe for concurrent use.
type Stamper struct {
	seq int64
	// A burst of deltas shares a millisecond, which is formatted once.
	milli int64
	text  string
}

// Stamp gives an event its type, its number and, unless it has one, its time.
func (s *Stamper) Stamp(e Event) {
	h := e.Head()
	s.seq++
	if h.Type, h.Seq = e.Kind(), s.seq; h.Time != "" {
		return
	}
	if now := time.Now(); now.UnixMilli() != s.milli {
		s.milli, s.text = now.UnixMilli(), now.UTC().Format("2006-01-02T15:04:05.000Z")
	}
	h.Time = s.text
}
