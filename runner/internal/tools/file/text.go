package file

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/blitz-runner/blitz/runner/internal/search"
	"github.com/blitz-runner/blitz/runner/kit/prose"
)

const bom = "\ufeff"

// A text is a file as the model sees it, and the way back to its bytes. Edits
// are found in the view and then spliced into the source, so nothing outside
// them is ever rewritten.
type text struct {
	// view has no byte order mark, \n for \r\n, and U+FFFD for each byte that is not UTF-8.
	view string
	// source follows the mark, and is the file's own bytes unless utf16 is set.
	mark, source string
	utf16        encoding.Encoding
}

// An edit replaces a range of a view.
type edit = udiff.Edit

func decode(data []byte) (*text, error) {
	content, utf16 := toUTF8(data)
	if isBinary(content) {
		return nil, errors.New("is a binary file; change it with a command")
	}
	t := &text{source: strings.TrimPrefix(content, bom), utf16: utf16}
	t.mark = content[:len(content)-len(t.source)]
	if utf16 != nil && !bytes.Equal(t.encode(t.source), data) {
		return nil, errors.New("is damaged UTF-16, which an edit would damage further; repair it with a command")
	}
	t.view = validUTF8(plainEndings(t.source))
	return t, nil
}

// toUTF8 converts the UTF-16 that a byte order mark announces, mark and all.
func toUTF8(data []byte) (content string, utf16 encoding.Encoding) {
	switch string(data[:min(len(data), 2)]) {
	case "\xff\xfe":
		utf16 = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "\xfe\xff":
		utf16 = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		return string(data), nil
	}
	// The coders replace what is invalid, and never fail.
	data, _ = utf16.NewDecoder().Bytes(data)
	return string(data), utf16
}

func (t *text) encode(source string) []byte {
	data := []byte(t.mark + source)
	if t.utf16 != nil {
		data, _ = t.utf16.NewEncoder().Bytes(data)
	}
	return data
}

func isBinary(content string) bool { return search.IsBinary([]byte(prose.Clip(content, readBuffer))) }

func plainEndings(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// validUTF8 gives each invalid byte its own U+FFFD, unlike strings.ToValidUTF8.
func validUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.Map(func(r rune) rune { return r }, s)
}

// apply returns the file with the edits, which are in order and do not overlap.
func (t *text) apply(edits []edit) ([]byte, error) {
	if t.view != t.source {
		edits = t.narrow(edits)
	}
	unknownEncoding := !utf8.ValidString(t.source)
	var out strings.Builder
	out.Grow(len(t.source))
	at := cursor{source: t.source}
	guard := newSplitGuard(t.source)
	for _, e := range edits {
		if unknownEncoding && strings.ContainsFunc(e.New, func(r rune) bool { return r >= utf8.RuneSelf }) {
			return nil, errors.New("the file is not UTF-8, so only ASCII can be added to it; change the ASCII parts alone, or use a command such as iconv")
		}
		out.WriteString(at.advance(e.Start))
		start := at.offset
		out.WriteString(strings.ReplaceAll(e.New, "\n", at.ending()))
		at.advance(e.End)
		if changes := e.Start < e.End || e.New != ""; changes && (guard.splits(start) || guard.splits(at.offset)) {
			return nil, errSplitsCharacter
		}
	}
	out.WriteString(t.source[at.offset:])
	return t.encode(out.String()), nil
}

// narrow shrinks edits to what they really change, so that the line endings
// and foreign bytes in the text that they merely quote are kept.
func (t *text) narrow(edits []edit) (narrowed []edit) {
	for _, outer := range edits {
		for _, e := range lineEdits(t.view[outer.Start:outer.End], outer.New) {
			e.Start = e.Start + outer.Start
			e.End = e.End + outer.Start
			for e.Start < e.End {
				if _, size := utf8.DecodeRuneInString(t.view[e.Start:]); strings.HasPrefix(e.New, t.view[e.Start:e.Start+size]) {
					e.Start = e.Start + size
					e.New = e.New[size:]
				} else if _, size := utf8.DecodeLastRuneInString(t.view[:e.End]); strings.HasSuffix(e.New, t.view[e.End-size:e.End]) {
					e.End = e.End - size
					e.New = e.New[:len(e.New)-size]
				} else {
					break
				}
			}
			narrowed = append(narrowed, e)
		}
	}
	return narrowed
}

// A cursor moves through a source by offsets in its view.
type cursor struct {
	source       string
	offset, view int
	// lineEnd is where the line that ending last looked at ends.
	lineEnd int
	crlf    bool
}

// advance returns the source that it passed.
func (c *cursor) advance(view int) string {
	start := c.offset
	for c.view < view {
		r, size := utf8.DecodeRuneInString(c.source[c.offset:])
		if r == '\r' && strings.HasPrefix(c.source[c.offset:], "\r\n") {
			size = 2
		}
		c.offset, c.view = c.offset+size, c.view+utf8.RuneLen(r)
	}
	return c.source[start:c.offset]
}

// ending returns that of the cursor's line or, if it has none, of the line before.
func (c *cursor) ending() string {
	if c.offset >= c.lineEnd && c.lineEnd <= len(c.source) {
		newline := c.offset + strings.IndexByte(c.source[c.offset:], '\n')
		c.lineEnd = newline + 1
		if newline < c.offset {
			newline = strings.LastIndexByte(c.source, '\n')
			c.lineEnd = len(c.source) + 1
		}
		c.crlf = newline > 0 && c.source[newline-1] == '\r'
	}
	if c.crlf {
		return "\r\n"
	}
	return "\n"
}
