package sandbox

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A plainer turns a stream of bytes into valid UTF-8 with no control character
// but newline and tab. Terminal sequences are dropped whole, and a carriage
// return becomes a line's end.
type plainer struct {
	partial []byte // the start of a character
	state   escapeState
	// afterReturn says that the last character was a carriage return.
	afterReturn bool
	// binary says that there was a NUL, which text does not have.
	binary bool
}

type escapeState int

const (
	inText    escapeState = iota
	inEscape              // after ESC
	inControl             // after ESC [, until a letter
	inString              // after ESC ], until BEL or ESC
)

func plainText(text string) string {
	var p plainer
	return p.write([]byte(text)) + p.flush()
}

func (p *plainer) write(data []byte) string {
	if len(p.partial) > 0 {
		data = append(p.partial, data...)
		p.partial = nil
	}
	var out strings.Builder
	out.Grow(len(data))
	for len(data) > 0 {
		if p.state == inText && !p.afterReturn {
			run := 0
			for run < len(data) && (data[run]-' ' < 0x7f-' ' || data[run] == '\n') {
				run++
			}
			out.Write(data[:run])
			data = data[run:]
		}
		if !utf8.FullRune(data) {
			p.partial = append(p.partial, data...)
			break
		}
		r, size := utf8.DecodeRune(data)
		data = data[size:]
		if !p.inSequence(r) {
			p.put(&out, r)
		}
	}
	return out.String()
}

func (p *plainer) put(out *strings.Builder, r rune) {
	switch {
	case r == '\r' || r == '\n':
		if !p.afterReturn {
			out.WriteByte('\n')
		}
	case r == '\t' || !unicode.IsControl(r):
		out.WriteRune(r)
	case r == 0:
		p.binary = true
	}
	p.afterReturn = r == '\r'
}

// inSequence reports whether r belongs to a terminal sequence. A line's end
// closes any, so that a stray ESC cannot swallow the rest of the output.
func (p *plainer) inSequence(r rune) bool {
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
	case was == inEscape && r == ']':
		p.state = inString
	case was == inEscape && r > '/', was == inControl && r > '?', was == inString && r == '\a':
		p.state = inText
	}
	return was != inText
}

func (p *plainer) flush() string {
	if len(p.partial) == 0 {
		return ""
	}
	p.partial = nil
	return string(utf8.RuneError)
}
