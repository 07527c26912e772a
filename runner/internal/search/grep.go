package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"regexp/syntax"
	"strings"
	"sync/atomic"

	"github.com/blitz-runner/blitz/runner/internal/charset"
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

// A Query is what to look for, and how much of it to keep.
type Query struct {
	Pattern *Pattern
	Limit   int
	// Context is how many lines to keep on each side of a match.
	Context int
	// FilesOnly keeps only the first match of each file.
	FilesOnly bool
}

// A Match is a matching line.
type Match struct {
	Path string
	Line int
	// Text has "…" where a long line was cut, as have the lines around it.
	Text          string
	Before, After []string
	// InFile counts the matching lines of its file.
	InFile int
}

// Matches is what a grep found.
type Matches struct {
	Results[Match]
	// Lines and Files count all that match, also beyond the limit.
	Lines, Files int
	// Binary are the binary files that were too large to search, and
	// MatchingBinary the others, if they match.
	Binary, MatchingBinary Sample
}

// Grep returns the first matches, by path and line, in the text files whose
// path include accepts.
func Grep(ctx context.Context, t Tree, q Query, include func(path string) bool) (Matches, error) {
	found := firstMatches(q.Limit)
	binary := newSampler()
	matchingBinary := newSampler()
	var lines, files atomic.Int64
	k := walk{
		want: func(e Entry) bool { return e.Type.IsDir() || e.Type.IsRegular() && include(e.Path) },
		visit: func(w *worker, in *folder, name string, e Entry) bool {
			if e.Type.IsDir() {
				return true
			}
			file, err := in.open(name)
			if err != nil {
				return false
			}
			defer file.Close()
			s := scan{query: q, path: e.Path}
			if found.admits(Match{Path: e.Path}) {
				s.keep = q.keptOfAFile()
			}
			err = s.read(ctx, w, file, in.charsets.Of(join(in.dir, name)))
			isBinary := errors.Is(err, ErrBinary)
			switch {
			case isBinary && s.count > 0:
				matchingBinary.add(e.Path)
			case isBinary && !s.searched:
				binary.add(e.Path)
			case s.count > 0:
				found.add(s.counted()...)
				lines.Add(int64(s.count))
				files.Add(1)
			}
			return err == nil || isBinary
		},
	}
	skipped, err := k.run(ctx, t)
	all := Matches{
		Results:        found.results(skipped),
		Lines:          int(lines.Load()),
		Files:          int(files.Load()),
		Binary:         binary.sample(),
		MatchingBinary: matchingBinary.sample(),
	}
	all.Skipped = skipped // The count has taken it through the whole tree.
	return all, err
}

// GrepFile is Grep for one file, whose matches have no Path.
func GrepFile(ctx context.Context, file io.Reader, declared *charset.Charset, q Query) (Matches, error) {
	s := scan{query: q, keep: q.keptOfAFile()}
	err := s.read(ctx, new(worker), file, declared)
	found := firstMatches(q.Limit)
	found.add(s.counted()...)
	return Matches{Results: found.results(Skipped{}), Lines: s.count, Files: min(s.count, 1)}, err
}

// keptOfAFile goes one beyond the limit, which shows that there is more.
func (q Query) keptOfAFile() int {
	if q.FilesOnly {
		return 1
	}
	return q.Limit + 1
}

func firstMatches(limit int) *first[Match] {
	return &first[Match]{limit: limit, compare: func(a, b Match) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), a.Line-b.Line)
	}}
}

// IsBinary judges decoded text by its start, as git does.
func IsBinary(head []byte) bool {
	return bytes.IndexByte(head[:min(len(head), 8000)], 0) >= 0
}
