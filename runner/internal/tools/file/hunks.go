package file

import (
	"fmt"
	"slices"
	"strings"
)

// placeHunks turns hunks, which follow the order of the file, into edits.
func placeHunks(view string, hunks []hunk) ([]edit, error) {
	doc := newDocument(view)
	places := make([][]int, len(hunks))
	from := 0
	for i, h := range hunks {
		var err error
		if places[i], err = doc.locate(h, from, fmt.Sprintf("hunk %d", i+1)); err != nil {
			return nil, err
		}
		from = places[i][0] + len(h.before)
	}
	var edits []edit
	for i, h := range hunks {
		name := fmt.Sprintf("hunk %d", i+1)
		at := places[i][0]
		end := places[i][0] + len(h.before)
		// A later match is a rival only if the hunks after it would still fit.
		rivals := slices.DeleteFunc(slices.Clone(places[i]), func(line int) bool {
			return i+1 < len(hunks) && line+len(h.before) > places[i+1][0]
		})
		if len(rivals) > 1 && h.anchors == nil && !slices.Equal(h.before, h.after) {
			return nil, ambiguous(name, "add context lines, or an earlier line after @@, to choose one", view, doc.offsets(rivals), len(h.before))
		}
		lines := h.after
		if !slices.Equal(h.before, doc.lines[at:end]) {
			var ok bool
			if lines, ok = doc.reindent(at, h.before, h.after); !ok {
				return nil, doc.misindented(name, at, end)
			}
		}
		e := edit{Start: doc.starts[at], End: doc.starts[end]}
		if len(lines) > 0 {
			e.New = strings.Join(lines, "\n") + "\n"
		}
		// Hunks that touch are one edit, so that only the last can meet the file's end.
		if n := len(edits) - 1; n >= 0 && end == len(doc.lines) && places[i-1][0]+len(hunks[i-1].before) == at {
			e.Start = edits[n].Start
			e.New = edits[n].New + e.New
			edits = edits[:n]
		}
		edits = append(edits, e)
	}
	// A file whose last line has no ending stays that way.
	if n := len(edits) - 1; view != "" && !strings.HasSuffix(view, "\n") && n >= 0 && edits[n].End == len(view) {
		if edits[n].Start == len(view) {
			edits[n].New = "\n" + edits[n].New
		}
		edits[n].New = strings.TrimSuffix(edits[n].New, "\n")
	}
	return edits, nil
}

// locate returns the first few lines, from the given one on, where a hunk fits.
func (d *document) locate(h hunk, from int, name string) ([]int, error) {
	start := 0
	for _, anchor := range h.anchors {
		line := d.findAnchor(anchor, max(start, from), start)
		if line < 0 {
			return nil, d.missing(fmt.Sprintf("the line after @@ of %s", name), []string{anchor})
		}
		start = line + 1
	}
	if len(h.before) == 0 {
		if h.anchors == nil || h.atEnd {
			return []int{len(d.lines)}, nil
		}
		return []int{max(start, from)}, nil
	}
	// The anchor may be repeated as the first line of context.
	if start > 0 && sameWords(h.before[0], d.lines[start-1]) {
		start--
	}
	starts := []int{max(start, from)}
	if last := len(d.lines) - len(h.before); h.atEnd && last > starts[0] {
		starts = []int{last, starts[0]}
	}
	for _, start := range starts {
		for _, exact := range []bool{true, false} {
			if found := d.find(h.before, start, exact, false); found != nil {
				return found, nil
			}
		}
	}
	if found := d.find(h.before, 0, false, false); found != nil {
		return nil, fmt.Errorf("%s is at line %d, before its @@ line or the end of the hunk ahead of it; put hunks in the file's order, without overlap", name, found[0]+1)
	}
	return nil, d.missing(name, h.before)
}

// findAnchor prefers a whole line to one that only holds the anchor. Two hunks
// in one function both name it, so it may lie behind.
func (d *document) findAnchor(anchor string, ahead, behind int) int {
	for _, fits := range []func(line, anchor string) bool{sameWords, strings.Contains} {
		for _, from := range []int{ahead, behind} {
			if i := slices.IndexFunc(d.lines[from:], func(line string) bool { return fits(line, anchor) }); i >= 0 {
				return from + i
			}
		}
	}
	return -1
}
