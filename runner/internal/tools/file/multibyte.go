package file

import (
	"errors"
	"strings"
	"unicode/utf8"
)

var errSplitsCharacter = errors.New("the file is not UTF-8, and in an encoding such as Shift JIS or GBK the edit would begin or end inside a character; " +
	"quote more of the text so that it matches only away from non-ASCII characters, or convert the file with iconv")

// A splitGuard finds the offsets in a file of unknown encoding that may lie inside a
// character. In the double-byte encodings of Japanese, Chinese and Korean, a
// character's later bytes can look like ASCII. Offsets must come in order.
type splitGuard struct {
	source string
	// inside marks the offsets of the line from start to end.
	inside     []bool
	start, end int
}

// newSplitGuard returns nil for UTF-8, in which nothing needs guarding.
func newSplitGuard(source string) *splitGuard {
	if utf8.ValidString(source) && !strings.Contains(source, shiftOut) {
		return nil
	}
	return &splitGuard{source: source}
}

func (g *splitGuard) splits(offset int) bool {
	if g == nil || offset >= len(g.source) {
		return false
	}
	if offset >= g.end {
		// No character of these encodings holds a line feed.
		g.start = strings.LastIndexByte(g.source[:offset], '\n') + 1
		line, _, _ := strings.Cut(g.source[g.start:], "\n")
		g.end = g.start + len(line) + 1
		g.inside = make([]bool, len(line)+1)
		for _, size := range []func(string) int{shiftJISSize, doubleByteSize, iso2022Size} {
			markInside(g.inside, line, size)
		}
	}
	return g.inside[offset-g.start]
}

// markInside marks the later bytes of each character, if the line is valid in the
// encoding. size returns that of the text's first character, or 0 if it is invalid.
func markInside(inside []bool, line string, size func(text string) int) {
	var later []int
	for at := 0; at < len(line); {
		n := size(line[at:])
		if n == 0 {
			return
		}
		for i := 1; i < n; i++ {
			later = append(later, at+i)
		}
		at += n
	}
	for _, offset := range later {
		inside[offset] = true
	}
}

func shiftJISSize(text string) int {
	if first := text[0]; first <= 0x80 || (first >= 0xa0 && first <= 0xdf) {
		return 1
	}
	return pairSize(text)
}

// doubleByteSize covers GBK, GB 18030, Big5, and Korean and Japanese EUC.
func doubleByteSize(text string) int {
	isDigit := func(b byte) bool { return b >= '0' && b <= '9' }
	switch {
	case text[0] <= 0x80:
		return 1
	case len(text) >= 4 && isDigit(text[1]) && text[2] > 0x80 && isDigit(text[3]):
		return 4
	}
	return pairSize(text)
}

func pairSize(text string) int {
	if len(text) < 2 || text[1] < 0x40 || text[1] == 0x7f || text[1] == 0xff {
		return 0
	}
	return 2
}

// ISO-2022-JP writes its double-byte text in ASCII's bytes, between these.
const shiftOut, shiftIn = "\x1b$", "\x1b("

// iso2022Size takes a whole run of double-byte text for one character.
func iso2022Size(text string) int {
	if !strings.HasPrefix(text, shiftOut) {
		return 1
	}
	if end := strings.Index(text, shiftIn); end >= 0 {
		return min(end+len(shiftIn)+1, len(text))
	}
	return len(text)
}
