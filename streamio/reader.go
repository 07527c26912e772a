package streamio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// MaxLine is the longest input line, in bytes.
const MaxLine = 32 << 20

// A Reader reads input lines.
type Reader struct {
	source *bufio.Reader
	line   int
}

// NewReader returns a reader of the lines in r.
func NewReader(r io.Reader) *Reader {
	return &Reader{source: bufio.NewReaderSize(r, 32<<10)}
}

// Read returns the next input, or io.EOF after the last. After a [*LineError]
// the next call reads on from the following line.
func (r *Reader) Read() (Input, error) {
	line, err := r.Line()
	if err != nil {
		return nil, err
	}
	input, bad := DecodeInput(line)
	if bad != nil {
		bad.Line = r.line
		return nil, bad
	}
	input.source().Line = r.line
	return input, nil
}

// Line returns the next line that is not blank, undecoded, without a BOM or
// surrounding space. It is the framing for formats other than Blitz's own.
func (r *Reader) Line() ([]byte, error) {
	for {
		line, err := r.rawLine()
		if err != nil {
			return nil, err
		}
		// Files joined with cat have a BOM in the middle too.
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			return line, nil
		}
	}
}

// LineNumber is the number, from 1, of the line that was read last.
func (r *Reader) LineNumber() int { return r.line }

func (r *Reader) rawLine() ([]byte, error) {
	var line []byte
	// dropped reads a line that is too long, from the moment that this is known.
	var dropped *salvager
	size := 0
	for {
		piece, err := r.source.ReadSlice('\n')
		// Past the limit only the count grows, so memory stays bounded.
		size += len(piece)
		if size <= MaxLine+len("\r\n") {
			line = append(line, piece...)
		} else {
			if dropped == nil {
				dropped = &salvager{}
				dropped.read(line)
			}
			dropped.read(piece)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil && (size == 0 || !errors.Is(err, io.EOF)) {
			return nil, err
		}
		r.line++
		if size > len(line) || len(bytes.TrimRight(line, "\r\n")) > MaxLine {
			message := fmt.Sprintf("the line has %d bytes and the limit is %d MiB; put the content in a file and name it", size, MaxLine>>20)
			bad := &LineError{Source: Source{Line: r.line}, Code: "line_too_long", Message: message}
			if dropped == nil {
				return nil, salvage(bad, line).ifNamed()
			}
			return nil, dropped.mark(bad).ifNamed()
		}
		return line, nil
	}
}
