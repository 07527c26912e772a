package review

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/tool"
)

// page is the most bytes of the diff in one result of read_diff.
const page = tool.MaxOutput - 200

// A Reading shows a diff to the agent, and keeps track of what it has not seen.
// It is safe for concurrent use.
type Reading struct {
	// Text is the diff for the prompt, and Omitted counts the files that it only names.
	Text    string
	Omitted int

	diff Diff
	mu   sync.Mutex
	// pending has an entry for each of the diff's files, which is nil once it is read.
	pending []*progress
}

// progress is what has been read of one file's numbered text.
type progress struct {
	spans []span
	// size is 0 until a page has reached the end.
	size int
}

type span struct{ from, to int }

// upTo is the length of the start that has been read without a gap.
func (p *progress) upTo() (length int) {
	slices.SortFunc(p.spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	for _, s := range p.spans {
		if s.from <= length {
			length = max(length, s.to)
		}
	}
	return length
}

// Read puts into the prompt the files that fit into limit bytes. The others are
// named, in up to a quarter as many bytes again, and read with [Reading.Tool].
func (d Diff) Read(limit int) *Reading {
	r := &Reading{diff: d, pending: make([]*progress, len(d))}
	var shown, names strings.Builder
	shown.WriteString("Each line starts with its number: in the old file after -, otherwise in the new file.\n")
	for i, file := range d {
		if shown.Len()+len(file.Patch) <= limit {
			file.writeNumbered(&shown, math.MaxInt)
			continue
		}
		r.Omitted++
		r.pending[i] = &progress{}
		if names.Len() < limit/4 {
			names.WriteString(file.Path + "\n")
		}
	}
	if r.Omitted > 0 {
		fmt.Fprintf(&shown, "\n%d of %d files are not shown. Read them with read_diff. They include:\n%s", r.Omitted, len(d), names.String())
	}
	r.Text = shown.String()
	return r
}

// Unread lists the files that the agent has not been given to their end. A nil
// Reading has none.
func (r *Reading) Unread() (paths []string) {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, left := range r.pending {
		if left != nil {
			paths = append(paths, r.diff[i].Path)
		}
	}
	return slices.Compact(paths)
}

// Tool returns read_diff, which pages through what the prompt leaves out.
func (r *Reading) Tool() tool.Tool {
	type arguments struct {
		Path   string `json:"path"`
		Offset int    `json:"offset"`
	}
	const schema = `{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"integer","minimum":0}}}`
	const description = "Read the diff of one changed file or, with no path, the next part of all that you have not read. A review must read all of it."
	return tool.New("read_diff", description, schema, func(args arguments) (*tool.Action, error) {
		return &tool.Action{Detail: args.Path, Run: func(context.Context) (tool.Result, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			if args.Path == "" {
				return tool.Result{Output: r.nextUnread()}, nil
			}
			i := slices.IndexFunc(r.diff, func(file File) bool { return file.Path == args.Path })
			if i < 0 {
				return tool.Result{}, fmt.Errorf("the change does not touch %s; call read_diff with no path for what you have not read", args.Path)
			}
			text, more := r.part(i, args.Offset, page)
			if more {
				text += fmt.Sprintf("\n[go on with offset %d]", args.Offset+page)
			}
			return tool.Result{Output: strings.ToValidUTF8(text, "")}, nil
		}}, nil
	}).AsInert()
}

// nextUnread fills one page with what has not been read, from as many files as fit.
func (r *Reading) nextUnread() string {
	var out strings.Builder
	files := 0
	for i, left := range r.pending {
		if left != nil && out.Len() < page {
			from := left.upTo()
			if from > 0 {
				fmt.Fprintf(&out, "\n[%.200s goes on]\n", r.diff[i].Path)
			}
			text, _ := r.part(i, from, max(page-out.Len(), 0))
			out.WriteString(text)
		}
		if r.pending[i] != nil {
			files++
		}
	}
	if files == 0 {
		out.WriteString("\n[you have read the whole diff]")
	} else {
		fmt.Fprintf(&out, "\n[files still unread: %d; call read_diff again]", files)
	}
	return strings.ToValidUTF8(out.String(), "")
}

// part returns up to size bytes of a file's numbered text, and counts them as read.
func (r *Reading) part(file, offset, size int) (text string, more bool) {
	var all strings.Builder
	r.diff[file].writeNumbered(&all, max(offset, offset+size))
	from := min(offset, all.Len())
	to := min(from+size, all.Len())
	more = to < all.Len()
	if left := r.pending[file]; left != nil {
		left.spans = append(left.spans, span{from, to})
		if !more {
			left.size = all.Len()
		}
		if left.size > 0 && left.upTo() == left.size {
			r.pending[file] = nil
		}
	}
	return all.String()[from:to], more
}
