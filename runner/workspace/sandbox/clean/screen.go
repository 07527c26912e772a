package clean

import (
	"bytes"
	"unicode/utf8"
)

// screenSize is about how many of the latest bytes can still be drawn over.
const screenSize = 16 << 10

// A screen holds the latest lines. A line that is drawn again is replaced whole: a
// terminal would keep the end of a longer one, which may be the end of a secret.
type screen struct {
	// text ends with the cursor's line, and below are the lines under it, the nearest last.
	text  []byte
	below [][]byte
	// returned says that the cursor is at the start of its line, and backed how many
	// characters it is from the end.
	returned bool
	backed   int
	// midLine says that the first line's start has been released.
	midLine bool
	redrawn bool
}

// atEnd reports whether text can simply be appended.
func (s *screen) atEnd() bool { return !s.returned && s.backed == 0 && len(s.below) == 0 }

func (s *screen) lineStart() int { return bytes.LastIndexByte(s.text, '\n') + 1 }

func (s *screen) write(r rune) {
	if s.returned {
		s.eraseLine()
	}
	for ; s.backed > 0 && len(s.text) > 0 && s.text[len(s.text)-1] != '\n'; s.backed-- {
		_, size := utf8.DecodeLastRune(s.text)
		s.text = s.text[:len(s.text)-size]
	}
	s.backed = 0
	s.text = utf8.AppendRune(s.text, r)
}

func (s *screen) back() { s.backed++ }

func (s *screen) eraseLine() {
	s.returned = false
	s.backed = 0
	start := s.lineStart()
	if start == 0 && s.midLine {
		s.text = append(s.text, '\n')
		return
	}
	s.redrawn = s.redrawn || start < len(s.text)
	s.text = s.text[:start]
}

func (s *screen) newline() {
	s.text = append(s.text, '\n')
	s.backed = 0
	s.returned = len(s.below) > 0
	if s.returned {
		s.text = append(s.text, s.below[len(s.below)-1]...)
		s.below = s.below[:len(s.below)-1]
	}
}

func (s *screen) up() bool {
	start := s.lineStart()
	if start == 0 {
		return false
	}
	s.below = append(s.below, bytes.Clone(s.text[start:]))
	s.text = s.text[:start-1]
	s.returned = true
	return true
}

// control follows the sequence ESC [ n letter, if it is one that redraws.
func (s *screen) control(letter rune, n int) {
	const wholeLine = 2
	switch letter {
	case 'A', 'F':
		for lines := max(n, 1); lines > 0 && s.up(); {
			lines--
		}
	case 'B', 'E':
		for range min(max(n, 1), len(s.below)) {
			s.newline()
		}
	case 'G':
		s.returned = s.returned || n <= 1
	case 'K':
		if n == wholeLine || s.returned && n == 0 {
			s.eraseLine()
		}
	case 'J':
		if s.returned && n == 0 {
			s.eraseLine()
			s.below = nil
		}
	}
}

// scroll returns the text that has left the screen.
func (s *screen) scroll() string {
	if len(s.text) < 2*screenSize {
		return ""
	}
	end := len(s.text) - screenSize
	for !utf8.RuneStart(s.text[end]) {
		end++
	}
	return s.take(end)
}

func (s *screen) release() string {
	for len(s.below) > 0 {
		s.newline()
	}
	return s.take(len(s.text))
}

func (s *screen) take(size int) string {
	if size == 0 {
		return ""
	}
	taken := string(s.text[:size])
	s.midLine = taken[size-1] != '\n'
	s.text = append(s.text[:0], s.text[size:]...)
	return taken
}
