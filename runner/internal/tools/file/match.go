package file

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// findEdits works out how to replace old in a view. It takes exact matches if
// there are any, and otherwise whole lines that differ only in the white space
// around them, which it reports as loose.
func findEdits(view, old, replacement string, all bool) (edits []edit, loose bool, err error) {
	if old == "" && view != "" {
		return nil, false, errors.New("old_string is empty; quote the text next to the place, or use write_file")
	}
	var starts []int
	for from := 0; from <= len(view)-len(old); {
		i := strings.Index(view[from:], old)
		if i < 0 {
			break
		}
		starts = append(starts, from+i)
		// Matches that overlap are a choice to be made too, unless all are wanted.
		from += i + 1
		if all {
			from += max(len(old)-1, 0)
		} else if len(starts) > maxCandidates {
			break
		}
	}
	if len(starts) > 1 && !all {
		return nil, false, ambiguous("old_string", chooseEdit, view, starts, strings.Count(strings.TrimSuffix(old, "\n"), "\n")+1)
	}
	if len(starts)*(len(replacement)-len(old)) > 2*maxEditable {
		return nil, false, fmt.Errorf("the edit would add more than %d MiB; use a command", 2*maxEditable>>20)
	}
	for _, start := range starts {
		edits = append(edits, edit{Start: start, End: start + len(old), New: replacement})
	}
	shallow := len(starts) == 1 && insideIndent(view, starts[0]) && needsWholeIndent(old, replacement)
	if edits != nil && !shallow {
		return edits, false, nil
	}
	adapted, err := looseEdits(view, old, replacement, all)
	if err != nil && shallow {
		return edits, false, nil
	}
	return adapted, true, err
}

const chooseEdit = "add neighbouring lines to choose one, or set replace_all"

// needsWholeIndent reports whether an exact match that leaves out some of its
// first line's indentation would spoil other lines: those that the replacement
// indents like it, or the next one, if the line is removed.
func needsWholeIndent(old, replacement string) bool {
	indent := indentOf(old)
	added := splitLines(replacement)
	if added == nil {
		return strings.HasSuffix(old, "\n")
	}
	alone := len(splitLines(old)) == 1
	return indent != "" && slices.ContainsFunc(added[1:], func(line string) bool { return alone || indentOf(line) == indent })
}

func insideIndent(view string, at int) bool {
	before := view[strings.LastIndexByte(view[:at], '\n')+1 : at]
	return before != "" && before == indentOf(before)
}

func looseEdits(view, old, replacement string, all bool) (edits []edit, err error) {
	// Line breaks that both strings have at their edges are only context.
	for strings.HasPrefix(old, "\n") && strings.HasPrefix(replacement, "\n") {
		old = old[1:]
		replacement = replacement[1:]
	}
	for strings.HasSuffix(old, "\n\n") && strings.HasSuffix(replacement, "\n\n") {
		old = old[:len(old)-1]
		replacement = replacement[:len(replacement)-1]
	}
	doc := newDocument(view)
	oldLines := splitLines(old)
	newLines := strings.Split(replacement, "\n")
	wholeLines := strings.HasSuffix(old, "\n")
	var found []int
	if strings.TrimSpace(old) != "" {
		found = doc.find(oldLines, 0, false, all)
	}
	if len(found) == 0 {
		return nil, doc.missing("old_string", oldLines)
	}
	if len(found) > 1 && !all {
		return nil, ambiguous("old_string, ignoring indentation,", chooseEdit, view, doc.offsets(found), len(oldLines))
	}
	for _, line := range found {
		end := line + len(oldLines)
		adapted, ok := doc.reindent(line, oldLines, newLines)
		if !ok {
			return nil, doc.misindented("old_string", line, end)
		}
		e := edit{Start: doc.starts[line], End: doc.starts[end-1] + len(doc.lines[end-1]), New: strings.Join(adapted, "\n")}
		if wholeLines && e.End < len(view) {
			e.End++
		} else if wholeLines {
			e.New = strings.TrimSuffix(e.New, "\n")
		}
		edits = append(edits, e)
	}
	return edits, nil
}

// A document is a view, by lines.
type document struct {
	view  string
	lines []string
	// starts has each line's offset, and then the view's length.
	starts []int
	// unit is one level of indentation, once it has been worked out.
	unit string
}

func newDocument(view string) *document {
	d := &document{view: view, lines: splitLines(view)}
	d.starts = make([]int, len(d.lines)+1)
	for i, line := range d.lines {
		d.starts[i+1] = min(d.starts[i]+len(line)+1, len(view))
	}
	return d
}

func splitLines(s string) []string {
	if s == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(s, "\n"), "\n")
}

func (d *document) offsets(lines []int) []int {
	offsets := make([]int, len(lines))
	for i, line := range lines {
		offsets[i] = d.starts[line]
	}
	return offsets
}

// find returns the lines, from the given one on, where want begins: all that
// do not overlap, or else the first few. It is Knuth-Morris-Pratt, because
// generated files repeat themselves.
func (d *document) find(want []string, from int, exact, all bool) (found []int) {
	key := strings.TrimSpace
	if exact {
		key = func(line string) string { return line }
	}
	want = slices.Clone(want)
	for i := range want {
		want[i] = key(want[i])
	}
	border := make([]int, len(want))
	extend := func(n int, line string) int {
		for n > 0 && line != want[n] {
			n = border[n-1]
		}
		if line == want[n] {
			n++
		}
		return n
	}
	for i := 1; i < len(want); i++ {
		border[i] = extend(border[i-1], want[i])
	}
	for i, n := from, 0; i < len(d.lines) && (all || len(found) <= maxCandidates); i++ {
		if n = extend(n, key(d.lines[i])); n == len(want) {
			found = append(found, i+1-n)
			n = border[n-1]
			if all {
				n = 0
			}
		}
	}
	return found
}
