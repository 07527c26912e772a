package streamio

import "time"

// A Stamper numbers events from 1. It is not safe for concurrent use.
type Stamper struct {
	seq int64
	// A burst of deltas shares a millisecond, which is formatted once.
	text string
	next time.Time
}

// Stamp gives an event its type, its number and, unless it has one, its time.
func (s *Stamper) Stamp(e Event) {
	h := e.Head()
	s.seq++
	h.Type = e.Kind()
	h.Seq = s.seq
	if h.Time != "" {
		return
	}
	if time.Until(s.next) <= 0 { // one clock to read, where Now reads two
		now := time.Now()
		s.text = now.UTC().Format("2006-01-02T15:04:05.000Z")
		s.next = now.Add(time.Millisecond - time.Duration(now.Nanosecond())%time.Millisecond)
	}
	h.Time = s.text
}
