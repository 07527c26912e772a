package file

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/blitz-runner/blitz/runner/internal/charset"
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
	// source follows the mark, and is the file's own bytes unless charset is set.
	mark, source string
	charset      *charset.Charset
}

// An edit replaces a range of a view.
type edit = udiff.Edit

func decode(data []byte, declared *charset.Charset) (*text, error) {
	content, used := toUTF8(data, declared)
	if isBinary(content) {
		return nil, errors.New("is a binary file; change it with a command")
	}
	t := &text{source: strings.TrimPrefix(content, bom), charset: used}
	t.mark = content[:len(content)-len(t.source)]
	if used != nil {
		if again, err := t.encode(t.source); err != nil || !bytes.Equal(again, data) {
			return nil, fmt.Errorf("is damaged %s, or is in another encoding, so an edit would change other bytes too; change it with a command", used.Name)
		}
	}
	if len(data) == 0 {
		t = emptyText(declared)
	}
	t.view = validUTF8(plainEndings(t.source))
	return t, nil
}

// emptyText is where a new file starts.
func emptyText(declared *charset.Charset) *text {
	t := &text{charset: declared}
	if declared != nil && declared.Marked {
		t.mark = bom
	}
	return t
}

// toUTF8 converts a file, mark and all, from the encoding that its byte order mark
// announces, or else from the declared one.
func toUTF8(data []byte, declared *charset.Charset) (content string, used *charset.Charset) {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		used = &charset.Charset{Name: "UTF-16", Encoding: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		used = &charset.Charset{Name: "UTF-16", Encoding: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}
	case declared == nil || bytes.HasPrefix(data, []byte(bom)):
		return string(data), nil
	default:
		used = declared
	}
	// A decoder replaces what is invalid, and never fails.
	data, _ = used.Encoding.NewDecoder().Bytes(data)
	return string(data), used
}

func (t *text) encode(source string) ([]byte, error) {
	data := []byte(t.mark + source)
	if t.charset == nil {
		return data, nil
	}
	encoded, done, err := transform.Bytes(t.charset.Encoding.NewEncoder(), data)
	if err != nil {
		r, _ := utf8.DecodeRune(data[done:])
		return nil, fmt.Errorf("the project declares the file to be %s, which has no %#U; write it another way, such as an escape", t.charset.Name, r)
	}
	return encoded, nil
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
	return t.encode(out.String())
}

// narrow shrinks edits to what they really change, so that the line endings
// and foreign bytes in the text that they merely quote are kept.
func (t *text) narrow(edits []edit) (narrowed []edit) {
	for _, outer := range edits {
		for _, e := range lineEdits(t.view[outer.Start:outer.End], outer.New) {
			e.Start += outer.Start
			e.End += outer.Start
			for e.Start < e.End {
				if _, size := utf8.DecodeRuneInString(t.view[e.Start:]); strings.HasPrefix(e.New, t.view[e.Start:e.Start+size]) {
					e.Start += size
					e.New = e.New[size:]
				} else if _, size := utf8.DecodeLastRuneInString(t.view[:e.End]); strings.HasSuffix(e.New, t.view[e.End-size:e.End]) {
					e.End -= size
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
