package streamio

import (
	"time"
)

// A Stamper numbers events from 1. It is not safe for concurrent use.
type Stamper struct {
	seq int64
}

// Stamp gives an event its type, its number and, unless it has one, its time.
func (s *Stamper) Stamp(e Event) {
	h := e.Head()
	s.seq++
	h.Type = e.Kind()
	h.Seq = s.seq
	if h.Time == "" {
		h.Time = time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	}
}
