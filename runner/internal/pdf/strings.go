package pdf

import (
	"bytes"
	"encoding/hex"
	"strconv"
)

// wordGap, in thousandths of the font's size, is the least shift between two
// strings of an array that stands for a space. Less is kerning inside a word.
const wordGap = 150

// writeStrings writes each string of PDF syntax on a line, and those of one array together.
func writeStrings(out *bytes.Buffer, source []byte) {
	inArray := false
	for at := 0; at < len(source); {
		rest := source[at:]
		length := 1
		switch {
		case bytes.HasPrefix(rest, []byte("<<")):
			length = 2
		case rest[0] == '(' || rest[0] == '<':
			length = writeString(out, rest)
			if !inArray {
				out.WriteByte('\n')
			}
		case rest[0] == '[':
			inArray = true
		case rest[0] == ']':
			inArray = false
			endWith(out, '\n')
		case rest[0] == '-' && inArray:
			length += len(rest[1:]) - len(bytes.TrimLeft(rest[1:], "0123456789."))
			if shift, _ := strconv.ParseFloat(string(rest[1:length]), 64); shift >= wordGap {
				endWith(out, ' ')
			}
		}
		at += length
	}
}

// endWith adds a separator after text, but not after another separator.
func endWith(out *bytes.Buffer, separator byte) {
	if written := out.Bytes(); len(written) > 0 && written[len(written)-1] != '\n' && written[len(written)-1] != separator {
		out.WriteByte(separator)
	}
}

// writeString writes the string that source starts with, and returns its length
// there. NULs are dropped, which leaves ASCII of UTF-16.
func writeString(out *bytes.Buffer, source []byte) (length int) {
	var text []byte
	if source[0] == '<' {
		digits, _, _ := bytes.Cut(source[1:], []byte(">"))
		text, _ = hex.AppendDecode(nil, bytes.Join(bytes.Fields(digits), nil)) // What precedes a bad digit is kept.
		length = len(digits) + len("<>")
	} else {
		text, length = literal(source)
	}
	out.Write(bytes.ReplaceAll(text, []byte{0}, nil))
	return length
}

// literal reads a string in parentheses, which may nest.
func literal(source []byte) (text []byte, length int) {
	depth := 0
	for at := 1; at < len(source); at++ {
		c := source[at]
		switch {
		case c == ')' && depth == 0:
			return text, at + 1
		case c == ')':
			depth--
		case c == '(':
			depth++
		case c == '\\' && at+1 < len(source):
			var size int
			c, size = escaped(source[at+1:])
			at += size
		}
		text = append(text, c)
	}
	return text, len(source)
}

// escaped reads what follows a backslash. A continued line gives a NUL.
func escaped(source []byte) (c byte, size int) {
	for size < min(len(source), 3) && source[size] >= '0' && source[size] <= '7' {
		c = c*8 + source[size] - '0'
		size++
	}
	if size > 0 {
		return c, size
	}
	switch source[0] {
	case 'n', 'r':
		return '\n', 1
	case 't':
		return '\t', 1
	case '\n', '\r':
		return 0, 1
	}
	return source[0], 1
}
