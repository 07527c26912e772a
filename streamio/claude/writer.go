package claude

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"sync"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// MaxLine is the longest line that is written, in bytes. The SDKs fail on more.
const MaxLine = 1 << 20

const (
	// room is what one value may take of a line, and brief what a remark may.
	room  = MaxLine - 200<<10
	brief = 4 << 10
)

var errTooLong = fmt.Errorf("it does not fit in a line of %d MiB; do it in smaller parts", MaxLine>>20)

// A writer is safe for concurrent use. After one failure it writes nothing.
type writer struct {
	mu   sync.Mutex
	out  io.Writer
	line []byte
	err  error
}

// encode is for plain data, which cannot fail.
func encode(value any) []byte {
	encoded, _ := json.MarshalWithOption(value, json.DisableHTMLEscape())
	return encoded
}

// write returns errTooLong, and writes nothing, for a line that is.
func (w *writer) write(line any) error {
	encoded, err := json.MarshalWithOption(line, json.DisableHTMLEscape())
	if len(encoded) >= MaxLine {
		return errTooLong
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err = cmp.Or(w.err, err); w.err == nil {
		_, w.err = w.out.Write(append(encoded, '\n'))
	}
	return w.err
}

func (w *writer) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// A template is a line with gaps for a uuid and a text. Deltas come by the
// thousand, and differ in nothing else.
type template struct{ start, middle, end []byte }

// newTemplate takes a line in which both are gap.
func newTemplate(line any) *template {
	parts := bytes.Split(encode(line), encode(gap))
	return &template{parts[0], parts[1], parts[2]}
}

// gap is a text that no id can be.
const gap = "\x00"

// fill writes a template's line. The text must fit.
func (w *writer) fill(t *template, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return
	}
	w.line = appendUUID(append(append(w.line[:0], t.start...), '"'))
	w.line = append(append(append(w.line, '"'), t.middle...), encode(text)...)
	w.line = append(append(w.line, t.end...), '\n')
	_, w.err = w.out.Write(w.line)
}

func newUUID() string { return string(appendUUID(nil)) }

// appendUUID adds a random one. It only has to differ from the others.
func appendUUID(text []byte) []byte {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], rand.Uint64()&^0xf000|0x4000)
	binary.BigEndian.PutUint64(b[8:], rand.Uint64()>>2|1<<63)
	for _, group := range [...][]byte{b[:4], b[4:6], b[6:8], b[8:10], b[10:]} {
		text = append(hex.AppendEncode(text, group), '-')
	}
	return text[:len(text)-1]
}

// fitting returns the longest start of text, near enough, that takes at most
// size bytes as JSON.
func fitting(text string, size int) string {
	const worstEscape = len(`\u0000`)
	for len(text)*worstEscape > size {
		encoded := encode(text)
		if len(encoded) <= size {
			break
		}
		end := int(float64(len(text)) * float64(size) / float64(len(encoded)) * 0.99)
		for i := 0; i < 3 && end > 0 && text[end]&0xc0 == 0x80; i++ {
			end--
		}
		text = text[:end]
	}
	return text
}

// pieces cuts a text into as many parts as it needs lines.
func pieces(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			part := fitting(rest[:min(len(rest), 2*room)], room)
			rest = rest[len(part):]
			if !yield(part) {
				return
			}
		}
	}
}

// clip shortens a text that is too long, and says so.
func clip(text string, size int) string {
	if start := fitting(text, size); len(start) < len(text) {
		return fmt.Sprintf("%s\n[%d more bytes do not fit in this line]", start, len(text)-len(start))
	}
	return text
}

// clipInput shortens the long values of a call's input that is too large.
func clipInput(input vocabulary.Arguments, size int) json.RawMessage {
	whole := input.JSON()
	if len(whole) <= size {
		return whole
	}
	clipped := vocabulary.Arguments{}
	share := size / (len(input) + 1)
	for name, value := range input {
		clipped[name] = value
		if len(value) > share && value[0] == '"' {
			clipped.Set(name, clip(input.Text(name), share))
		} else if len(value) > share {
			clipped.Set(name, clip(string(value), share))
		}
	}
	whole = clipped.JSON()
	if len(whole) > size {
		return json.RawMessage("{}")
	}
	return whole
}
