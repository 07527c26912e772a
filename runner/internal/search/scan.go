package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/charset"
)

const (
	// chunkSize keeps the text in the processor's cache between the passes over it.
	chunkSize = 64 << 10
	// maxLine is the longest line that is searched in one piece.
	maxLine = 16 << 20
	// maxExcerpt is how many bytes of a matching line are kept, around the match.
	maxExcerpt = 300
	// maskReach is how far to each side of a match a secret is recognised whole.
	maskReach = 16 << 10
)

// A scan is the search of one file.
type scan struct {
	query Query
	path  string
	// keep is how many matches to keep. The rest are only counted.
	keep int

	dfa      *dfa
	line     int
	searched bool
	matches  []Match
	count    int
	// lastMatch is the number of the last line that matched.
	lastMatch int
	// tail is the context that the earlier chunks end with.
	tail []string
}

// counted returns the matches, each with the file's count.
func (s *scan) counted() []Match {
	for i := range s.matches {
		s.matches[i].InFile = s.count
	}
	return s.matches
}

// read takes a file in chunks of whole lines.
func (s *scan) read(ctx context.Context, w *worker, r io.Reader, declared *charset.Charset) error {
	if w.dfa == nil {
		w.buf = make([]byte, chunkSize)
		w.dfa = newDFA(s.query.Pattern.prog)
	}
	s.dfa = w.dfa
	s.line = 1
	buf := w.buf
	n, err := io.ReadFull(r, buf)
	if declared != nil || n > 0 && buf[0] >= 0xEF {
		r = declared.Decode(io.MultiReader(bytes.NewReader(slices.Clone(buf[:n])), r))
		n, err = io.ReadFull(r, buf)
	}
	if IsBinary(buf[:n]) {
		// Source code with a stray NUL is binary too. A small file is at hand, so it is counted.
		if n < len(buf) {
			s.keep = 0
			s.chunk(ctx, buf[:n])
		}
		return ErrBinary
	}
	for err == nil {
		end := bytes.LastIndexByte(buf, '\n') + 1
		if end == 0 && len(buf) < maxLine {
			buf = append(buf, make([]byte, len(buf))...)
		} else {
			end = cmp.Or(end, n)
			counted := s.chunk(ctx, buf[:end])
			if ctx.Err() != nil {
				return ctx.Err()
			}
			s.line += bytes.Count(buf[counted:end], []byte{'\n'})
			s.tail = s.linesBefore(buf[:end])
			n = copy(buf, buf[end:])
		}
		var read int
		read, err = io.ReadFull(r, buf[n:])
		n += read
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	s.chunk(ctx, buf[:n])
	return ctx.Err()
}

// chunk returns the offset in text up to which it has counted lines.
func (s *scan) chunk(ctx context.Context, text []byte) (counted int) {
	s.searched = true
	for i := len(s.matches) - 1; i >= 0 && len(s.matches[i].After) < s.query.Context; i-- {
		s.addLinesAfter(&s.matches[i], text)
	}
	candidates := finder{probes: s.query.Pattern.filters, text: text}
	for start := 0; start < len(text); {
		at := start
		if candidates.probes != nil {
			if at = candidates.next(start); at == len(text) {
				break
			}
			start += bytes.LastIndexByte(text[start:at], '\n') + 1
		}
		end := len(text)
		if i := bytes.IndexByte(text[at:], '\n'); i >= 0 {
			end = at + i
		}
		line := text[start:end]
		if n := len(line); n > 0 && line[n-1] == '\r' {
			line = line[:n-1]
		}
		if matchEnd := s.dfa.match(ctx, line); matchEnd >= 0 {
			s.line += bytes.Count(text[counted:start], []byte{'\n'})
			counted = start
			// The pieces of a line longer than maxLine share a number.
			isNew := s.line != s.lastMatch
			s.lastMatch = s.line
			if isNew {
				s.count++
			}
			if isNew && len(s.matches) < s.keep {
				m := Match{Path: s.path, Line: s.line, Text: s.excerpt(line, matchEnd), Before: s.linesBefore(text[:start])}
				s.addLinesAfter(&m, text[min(end+1, len(text)):])
				s.matches = append(s.matches, m)
			}
		}
		start = end + 1
	}
	return counted
}

func (s *scan) excerpt(line []byte, around int) string {
	if mask := s.query.Pattern.Mask; mask != nil && len(line) > maxExcerpt {
		from := max(0, around-maskReach)
		to := min(len(line), around+maskReach)
		if masked := mask(string(line[from:to])); masked != string(line[from:to]) {
			// Searching again could find the half of a secret at the edge of the reach.
			around = min(len(mask(string(line[from:around]))), len(masked))
			if from > 0 {
				masked = "…" + masked
			}
			if to < len(line) {
				masked += "…"
			}
			line = []byte(masked)
		}
	}
	start := max(0, min(around-maxExcerpt/2, len(line)-maxExcerpt))
	end := min(len(line), start+maxExcerpt)
	text := strings.ToValidUTF8(string(line[start:end]), "\ufffd")
	if start > 0 {
		text = "…" + strings.TrimPrefix(text, "\ufffd")
	}
	if end < len(line) {
		text = strings.TrimSuffix(text, "\ufffd") + "…"
	}
	return text
}
