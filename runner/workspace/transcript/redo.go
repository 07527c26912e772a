package transcript

import "slices"

// Undone is what one undo or rewind took back.
type Undone struct {
	Changes []Change
	// Rewind is the id of the entry that took the conversation back. It is zero if
	// none did, and once the conversation has gone on from there.
	Rewind int

	// undo and turn are the id of the Undo entry, and that of the turn that it names.
	undo, turn int
}

// Redo records that the last of [State.Undone] is in force again, and brings back
// its part of the conversation.
func (l *Log) Redo() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := &Entry{Redo: true}
	if undone := l.state.Undone; len(undone) > 0 {
		entry.Rewind = undone[len(undone)-1].Rewind
	}
	if entry.Rewind == 0 {
		return l.append(entry)
	}
	return l.rewind(entry)
}

func (s *State) undo(e *Entry) {
	undone := Undone{undo: e.ID, turn: e.Undo}
	var kept []Change
	for _, change := range s.Changes {
		if change.Turn >= e.Undo {
			undone.Changes = append(undone.Changes, change)
		} else {
			kept = append(kept, change)
		}
	}
	s.Changes = kept
	if len(undone.Changes) > 0 {
		s.Undone = append(s.Undone, undone)
	}
}

// noteRewind makes one step of a rewind of both the files and the conversation.
func (s *State) noteRewind(e *Entry) {
	if n := len(s.Undone) - 1; n >= 0 && s.Undone[n].undo == e.ID-1 && s.Undone[n].turn == e.Rewind {
		s.Undone[n].Rewind = e.ID
		return
	}
	s.Undone = append(s.Undone, Undone{Rewind: e.ID})
}

func (s *State) redo() {
	n := len(s.Undone) - 1
	if n < 0 {
		return
	}
	for _, change := range s.Undone[n].Changes {
		// The files change now, which is after any turn that has changed some since.
		if len(s.Changes) > 0 {
			change.Turn = max(change.Turn, s.Changes[len(s.Changes)-1].Turn)
		}
		if change.After != "" {
			s.Changes = append(s.Changes, change)
		}
	}
	s.Undone = s.Undone[:n]
}

// forgetRewinds leaves only the files for redo: two conversations cannot be joined.
func (s *State) forgetRewinds() {
	for i := range s.Undone {
		s.Undone[i].Rewind = 0
	}
	s.Undone = slices.DeleteFunc(s.Undone, func(u Undone) bool { return len(u.Changes) == 0 })
}

// forgetUndoneChanges leaves only the conversation, for a session whose checkpoints are elsewhere.
func (s *State) forgetUndoneChanges() {
	for i := range s.Undone {
		s.Undone[i].Changes = nil
	}
	s.Undone = slices.DeleteFunc(s.Undone, func(u Undone) bool { return u.Rewind == 0 })
}
