package search

import (
	"bytes"
	"slices"
)

// linesBefore returns the context that ends where text does, at the start of a line.
func (s *scan) linesBefore(text []byte) []string {
	var lines []string
	for len(text) > 0 && len(lines) < s.query.Context {
		start := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
		lines = append(lines, s.contextLine(text[start:]))
		text = text[:start]
	}
	slices.Reverse(lines)
	missing := min(s.query.Context-len(lines), len(s.tail))
	return slices.Concat(s.tail[len(s.tail)-missing:], lines)
}

// addLinesAfter fills the context that follows a match, as far as text goes.
func (s *scan) addLinesAfter(m *Match, text []byte) {
	for line := range bytes.Lines(text) {
		if len(m.After) == s.query.Context {
			return
		}
		m.After = append(m.After, s.contextLine(line))
	}
}

func (s *scan) contextLine(line []byte) string {
	line = bytes.TrimSuffix(line, []byte{'\n'})
	return s.excerpt(bytes.TrimSuffix(line, []byte{'\r'}), 0)
}
