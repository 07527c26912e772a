package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-json"
)

// A DamageError says where a stored session cannot be read.
type DamageError struct {
	Path string
	Line int
	Err  error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s:%d is damaged (%v) and was left as it is; restore the file, or import a copy of the lines before that one with `blitz sessions import`", e.Path, e.Line, e.Err)
}

// A History is a whole log, as it was read.
type History struct {
	// Entries holds the entries that no rewind took back.
	Entries []*Entry
	State   State

	// all also holds those that a rewind took back.
	all []*Entry
	// raw is the log's whole lines.
	raw   []byte
	lines int
}

// Unused reports whether the session has no name, and never had a message or a model call.
func (h *History) Unused() bool {
	return h.State.Identity.Name == "" && len(h.Entries) == h.lines &&
		!slices.ContainsFunc(h.Entries, func(e *Entry) bool { return e.Turn != nil || e.Message != nil || e.Reserve != nil })
}

// parse reads a log. path is only for errors.
func parse(path string, data []byte) (*History, error) {
	history := &History{}
	var entries []*Entry
	size := 0
	for line := range bytes.Lines(data) {
		entry := &Entry{}
		err := json.Unmarshal(line, entry)
		if err != nil && line[len(line)-1] != '\n' && len(entries) > 0 {
			break // The process died while it wrote this line.
		}
		if err == nil {
			err = entry.check(len(entries) + 1)
		}
		if entry.Session != nil && entry.Session.Format > Format {
			return nil, fmt.Errorf("%s has format %d, and this Blitz reads up to %d; update Blitz", path, entry.Session.Format, Format)
		}
		if err != nil {
			return nil, &DamageError{path, len(entries) + 1, err}
		}
		entries = append(entries, entry)
		size += len(line)
	}
	if len(entries) == 0 {
		return nil, &DamageError{path, 1, errors.New("the file is empty")}
	}
	history.raw = data[:size:size]
	history.lines = len(entries)
	history.all = entries
	if data[size-1] != '\n' {
		history.raw = append(history.raw, '\n')
	}

	dead := rewound(entries)
	for i, entry := range entries {
		if err := history.State.apply(entry, dead[i]); err != nil {
			return nil, &DamageError{path, entry.ID, err}
		}
		if !dead[i] {
			history.Entries = append(history.Entries, entry)
		}
	}
	return history, nil
}

func (e *Entry) check(line int) error {
	switch {
	case line == 1 && (e.Session == nil || e.Session.Format < 1):
		return errors.New("this is not the start of a Blitz session")
	case e.ID != line:
		return fmt.Errorf("it holds entry %d, so lines were lost or added", e.ID)
	case e.Rewind < 0 || e.Rewind >= e.ID:
		return errors.New("it rewinds to no earlier entry")
	}
	return nil
}

// rewound marks the entries that a rewind took back. Among them may be another
// rewind, which then counts no more.
func rewound(entries []*Entry) []bool {
	dead := make([]bool, len(entries))
	from := len(entries) + 1
	for i := len(entries) - 1; i >= 0; i-- {
		entry := entries[i]
		dead[i] = entry.ID >= from
		if !dead[i] && entry.Rewind > 0 {
			from = entry.Rewind
		}
	}
	return dead
}
