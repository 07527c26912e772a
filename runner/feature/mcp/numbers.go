package mcp

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
)

// The SDK decodes a structured result and a tool's schema with float64, which
// rounds a long id to its neighbour's. So long numbers there pass through it as
// strings that start with numberMark, and restoreNumbers turns them back.
const (
	numberMark     = "\x00number:"
	numberMarkJSON = `"\u0000number:`
	// longNumber is the length from which a float64 may not hold a number.
	longNumber = 16
)

// A numberMarker marks the long numbers of messages as their bytes pass, however
// they are framed: in lines, in events or in a body of their own.
type numberMarker struct {
	// depth counts the brackets that are open inside such a value.
	depth int
	// key is the start of the latest string, and follows says that such a value comes next.
	key     []byte
	follows bool
	quoted  bool
	escaped bool
	// number is held back until its end is seen.
	number []byte
}

// markNumbers returns a whole message with its long numbers marked.
func markNumbers(message []byte) []byte {
	return new(numberMarker).append(make([]byte, 0, len(message)), message)
}

func (m *numberMarker) append(out, in []byte) []byte {
	for _, c := range in {
		startsNumber := c == '-' || '0' <= c && c <= '9'
		switch {
		case m.quoted:
			m.readQuoted(c)
		case len(m.number) > 0 && (startsNumber || strings.IndexByte("+.eE", c) >= 0) && len(m.number) < maxMessageBytes,
			len(m.number) == 0 && startsNumber && (m.depth > 0 || m.follows):
			m.number = append(m.number, c)
			continue
		default:
			out = m.endNumber(out)
			m.readMark(c)
		}
		out = append(out, c)
	}
	return out
}

func (m *numberMarker) readQuoted(c byte) {
	const longestKey = 20
	switch {
	case m.escaped:
		m.escaped = false
	case c == '\\':
		m.escaped = true
	case c == '"' || c == '\n': // A comment of an event stream may hold a lone quote.
		m.quoted = false
	case len(m.key) < longestKey:
		m.key = append(m.key, c)
	}
}

func (m *numberMarker) readMark(c byte) {
	switch c {
	case '"':
		m.quoted = true
		m.key = m.key[:0]
	case ':':
		m.follows = m.follows || string(m.key) == "structuredContent" || string(m.key) == "inputSchema"
	case '{', '[':
		if m.depth > 0 || m.follows {
			m.depth++
		}
	case '}', ']':
		m.depth = max(m.depth-1, 0)
	}
	if strings.IndexByte("{}[],", c) >= 0 {
		m.follows = false
		m.key = m.key[:0]
	}
}

func (m *numberMarker) endNumber(out []byte) []byte {
	if len(m.number) >= longNumber {
		out = append(out, numberMarkJSON...)
		m.number = append(m.number, '"')
	}
	out = append(out, m.number...)
	m.number = m.number[:0]
	return out
}

// A markedBody is a response's body with its long numbers marked.
type markedBody struct {
	io.ReadCloser
	marker numberMarker
	ready  bytes.Buffer
	err    error
}

func (b *markedBody) Read(p []byte) (int, error) {
	for b.ready.Len() == 0 && len(p) > 0 {
		if b.err != nil {
			return 0, b.err
		}
		var n int
		n, b.err = b.ReadCloser.Read(p)
		b.ready.Reset()
		b.ready.Write(b.marker.append(b.ready.AvailableBuffer(), p[:n]))
	}
	return b.ready.Read(p)
}

// restoreNumbers returns a decoded value with its marked numbers as json.Number.
// It changes the value in place.
func restoreNumbers(value any) any {
	switch value := value.(type) {
	case string:
		var number json.Number
		if digits, marked := strings.CutPrefix(value, numberMark); marked && json.Unmarshal([]byte(digits), &number) == nil {
			return number
		}
	case []any:
		for i, item := range value {
			value[i] = restoreNumbers(item)
		}
	case map[string]any:
		for name, member := range value {
			value[name] = restoreNumbers(member)
		}
	}
	return value
}
