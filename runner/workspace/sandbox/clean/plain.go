// Package clean takes the noise out of a command's output: what a terminal would
// have overwritten, and exact repeats. It also finds the failures in a long log.
//
// Mask secrets after [Plain] and before [Repeats] and [Failures]. Those two keep
// lines whole, and leave diffs and private keys alone, because later masking knows
// a secret there by the lines around it.
package clean

import (
	"strconv"
	"unicode"
	"unicode/utf8"
)

// A Plain turns a stream of bytes into valid UTF-8 with no control character
// but newline and tab. Terminal sequences are dropped whole. The zero Plain keeps
// all the text, and ends a line at a carriage return.
type Plain struct {
	// Redraw keeps only the last state of text that is drawn over, as a progress
	// bar is. The latest lines are then held back until [Plain.Release].
	Redraw bool

	partial []byte // the start of a character
	state   escapeState
	number  []byte // the parameter of a control sequence
	screen  screen
	// afterReturn says that the last character was a carriage return.
	afterReturn bool
	binary      bool
}

type escapeState int

const (
	inText    escapeState = iota
	inEscape              // after ESC
	inControl             // after ESC [, until a letter
	inString              // after ESC ], until BEL or ESC
)

// Text returns what the zero [Plain] makes of a whole text.
func Text(text string) string {
	var p Plain
	return p.Write([]byte(text)) + p.Flush()
}

// Write returns the text that is final.
func (p *Plain) Write(data []byte) string {
	if len(p.partial) > 0 {
		data = append(p.partial, data...)
		p.partial = nil
	}
	for len(data) > 0 {
		if p.state == inText && !p.afterReturn && p.screen.atEnd() {
			run := 0
			for run < len(data) && (data[run]-' ' < 0x7f-' ' || data[run] == '\n') {
				run++
			}
			p.screen.text = append(p.screen.text, data[:run]...)
			data = data[run:]
		}
		if !utf8.FullRune(data) {
			p.partial = append(p.partial, data...)
			break
		}
		r, size := utf8.DecodeRune(data)
		data = data[size:]
		if !p.inSequence(r) {
			p.put(r)
		}
	}
	if p.Redraw {
		return p.screen.scroll()
	}
	return p.Release()
}

func (p *Plain) put(r rune) {
	switch {
	case r == '\r' && p.Redraw:
		p.screen.returned = true
		return
	case r == '\b' && p.Redraw:
		p.screen.back()
	case r == '\r' || r == '\n':
		if !p.afterReturn {
			p.screen.newline()
		}
	case r == '\t' || !unicode.IsControl(r):
		p.screen.write(r)
	case r == 0:
		p.binary = true
	}
	p.afterReturn = r == '\r'
}

// inSequence reports whether r belongs to a terminal sequence. A line's end
// closes any, so that a stray ESC cannot swallow the rest of the output.
func (p *Plain) inSequence(r rune) bool {
	const longestNumber = 4
	was := p.state
	switch {
	case r == '\x1b':
		p.state = inEscape
		return true
	case r == '\n':
		p.state = inText
		return false
	case was == inEscape && r == '[':
		p.state = inControl
		p.number = p.number[:0]
	case was == inEscape && r == ']':
		p.state = inString
	case was == inControl && r > '?':
		p.state = inText
		if p.Redraw {
			n, _ := strconv.Atoi(string(p.number)) // None is 0, as in a terminal.
			p.screen.control(r, n)
		}
	case was == inControl && len(p.number) < longestNumber:
		p.number = append(p.number, byte(r))
	case was == inEscape && r > '/', was == inString && r == '\a':
		p.state = inText
	}
	return was != inText
}

// Release returns the lines that are held back. They can no longer be drawn over.
func (p *Plain) Release() string { return p.screen.release() }

// Flush ends the stream, and returns the rest of it.
func (p *Plain) Flush() string {
	if len(p.partial) > 0 {
		p.partial = nil
		p.screen.write(utf8.RuneError)
	}
	return p.Release()
}

// Losses reports what has been left out since the last call: NULs, which text does
// not have, and text that was drawn over.
func (p *Plain) Losses() (binary, redrawn bool) {
	binary = p.binary
	redrawn = p.screen.redrawn
	p.binary = false
	p.screen.redrawn = false
	return binary, redrawn
}
