package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"regexp/syntax"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// ErrBinary says that a file is not text.
var ErrBinary = errors.New("is a binary file")

// A Pattern is a regular expression that is matched against one line at a
// time. It is safe for concurrent use.
type Pattern struct {
	// Mask, if set, rewrites the text around a match before a long line is cut.
	Mask func(string) string

	prog    *syntax.Prog
	filters []probe
}

// Compile reads a regular expression in Go's syntax.
func Compile(expr string, ignoreCase bool) (*Pattern, error) {
	flags := syntax.Perl
	if ignoreCase {
		flags |= syntax.FoldCase
	}
	tree, err := syntax.Parse(expr, flags)
	if err != nil {
		return nil, err
	}
	tree = tree.Simplify()
	prog, err := syntax.Compile(tree)
	return &Pattern{prog: prog, filters: prefilter(tree)}, err
}

// A Match is a matching line.
type Match struct {
	Path string
	Line int
	// Text has "…" where a long line was cut.
	Text string
}

// Grep returns the first limit matches, by path and line, in the text files
// whose path include accepts.
func Grep(ctx context.Context, t Tree, p *Pattern, include func(path string) bool, limit int) (Results[Match], error) {
	found := firstMatches(limit)
	k := walk{
		want: func(e Entry) bool {
			return (e.Type.IsDir() || e.Type.IsRegular() && include(e.Path)) && found.admits(Match{Path: e.Path})
		},
		visit: func(w *worker, in *folder, name string, e Entry) bool {
			if e.Type.IsDir() {
				return true
			}
			file, err := in.open(name)
			if err != nil {
				return false
			}
			defer file.Close()
			matches, err := w.grep(ctx, file, p, e.Path, limit+1)
			if len(matches) > 0 {
				found.add(matches...)
			}
			return err == nil || errors.Is(err, ErrBinary)
		},
	}
	unreadable, err := k.run(ctx, t)
	return found.results(unreadable), err
}

// GrepFile is Grep for one file, whose matches have no Path.
func GrepFile(ctx context.Context, file io.Reader, p *Pattern, limit int) (Results[Match], error) {
	matches, err := new(worker).grep(ctx, file, p, "", limit+1)
	found := firstMatches(limit)
	found.add(matches...)
	return found.results(0), err
}

func firstMatches(limit int) *first[Match] {
	return &first[Match]{limit: limit, compare: func(a, b Match) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), a.Line-b.Line)
	}}
}

// Decode drops a byte order mark, and turns the UTF-16 that one announces into UTF-8.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// IsBinary judges decoded text by its start, as git does.
func IsBinary(head []byte) bool {
	return bytes.IndexByte(head[:min(len(head), 8000)], 0) >= 0
}

// grep reads a file in chunks of whole lines.
func (w *worker) grep(ctx context.Context, r io.Reader, p *Pattern, path string, limit int) ([]Match, error) {
	if w.dfa == nil {
		w.buf = make([]byte, chunkSize)
		w.dfa = newDFA(p.prog)
	}
	buf := w.buf
	n, err := io.ReadFull(r, buf)
	if n > 0 && buf[0] >= 0xEF {
		r = Decode(io.MultiReader(bytes.NewReader(slices.Clone(buf[:n])), r))
		n, err = io.ReadFull(r, buf)
	}
	if IsBinary(buf[:n]) {
		return nil, ErrBinary
	}
	s := scan{pattern: p, dfa: w.dfa, path: path, line: 1, limit: limit}
	for err == nil {
		end := bytes.LastIndexByte(buf, '\n') + 1
		if end == 0 && len(buf) < maxLine {
			buf = append(buf, make([]byte, len(buf))...)
		} else {
			end = cmp.Or(end, n)
			counted := s.chunk(ctx, buf[:end])
			if len(s.matches) == limit || ctx.Err() != nil {
				return s.matches, ctx.Err()
			}
			s.line += bytes.Count(buf[counted:end], []byte{'\n'})
			n = copy(buf, buf[end:])
		}
		var read int
		read, err = io.ReadFull(r, buf[n:])
		n += read
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return s.matches, err
	}
	s.chunk(ctx, buf[:n])
	return s.matches, ctx.Err()
}

// A scan is the search of one file.
type scan struct {
	pattern *Pattern
	dfa     *dfa
	path    string
	line    int
	limit   int
	matches []Match
}

// chunk returns the offset in text up to which it has counted lines.
func (s *scan) chunk(ctx context.Context, text []byte) (counted int) {
	candidates := finder{probes: s.pattern.filters, text: text}
	for start := 0; start < len(text) && len(s.matches) < s.limit; {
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
			if n := len(s.matches); n == 0 || s.matches[n-1].Line != s.line {
				s.matches = append(s.matches, Match{s.path, s.line, s.excerpt(line, matchEnd)})
			}
		}
		start = end + 1
	}
	return counted
}

func (s *scan) excerpt(line []byte, around int) string {
	if mask := s.pattern.Mask; mask != nil && len(line) > maxExcerpt {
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
