package file

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

func (d *draft) diff() (string, error) {
	var diff strings.Builder
	for _, c := range d.changes {
		if c.after.sameAs(c.before) {
			continue
		}
		from, to := c.label(c.before, "a/"), c.label(c.after, "b/")
		before, after := c.before.readable(), c.after.readable()
		switch {
		case c.before.opaque || isBinary(before) || isBinary(after):
			fmt.Fprintf(&diff, "Binary files %s and %s differ\n", from, to)
		case before == after:
			fmt.Fprintf(&diff, "--- %s\n+++ %s\n", from, to)
		default:
			unified, err := udiff.ToUnified(from, to, before, lineEdits(before, after), udiff.DefaultContextLines)
			if err != nil {
				return "", err
			}
			diff.WriteString(validUTF8(unified))
		}
	}
	return diff.String(), nil
}

func (c *change) label(v version, side string) string {
	if !v.exists {
		return "/dev/null"
	}
	return side + strings.TrimPrefix(shown(c.path, ""), "/")
}

// lineEdits is udiff.Lines for texts with many changes. Past some fifty, that
// gives up and replaces all between them, which would bury a rename in an
// approval's diff. So it is only given the gaps between lines that surely stay.
func lineEdits(before, after string) (edits []edit) {
	if edits := udiff.Lines(before, after); changedLines(before, edits) < 50 {
		return edits
	}
	var from anchor
	for _, to := range append(anchors(before, after), anchor{before: len(before), after: len(after)}) {
		if a, b := before[from.before:to.before], after[from.after:to.after]; a != b {
			for _, e := range udiff.Lines(a, b) {
				edits = append(edits, edit{Start: from.before + e.Start, End: from.before + e.End, New: e.New})
			}
		}
		from = to
	}
	return edits
}

func changedLines(before string, edits []edit) (n int) {
	for _, e := range edits {
		n += strings.Count(before[e.Start:e.End], "\n") + strings.Count(e.New, "\n")
	}
	return n
}

// An anchor is the offsets of a line that each text has exactly once.
type anchor struct {
	before, after int
	previous      *anchor
}

// anchors returns the longest run of them that is in order in both texts.
func anchors(before, after string) (run []anchor) {
	inBefore, inAfter := singleLines(before), singleLines(after)
	var ends []*anchor // of the best run of each length
	for line := range strings.Lines(before) {
		if at, ok := inAfter[line]; ok && at >= 0 && inBefore[line] >= 0 {
			a := &anchor{before: inBefore[line], after: at}
			n, _ := slices.BinarySearchFunc(ends, at, func(end *anchor, at int) int { return end.after - at })
			if n > 0 {
				a.previous = ends[n-1]
			}
			ends = slices.Replace(ends, n, min(n+1, len(ends)), a)
		}
	}
	if len(ends) > 0 {
		for a := ends[len(ends)-1]; a != nil; a = a.previous {
			run = append(run, *a)
		}
	}
	slices.Reverse(run)
	return run
}

// singleLines maps each line to its offset, or to -1 if it is repeated.
func singleLines(text string) map[string]int {
	offsets, offset := map[string]int{}, 0
	for line := range strings.Lines(text) {
		if _, repeated := offsets[line]; repeated {
			offsets[line] = -1
		} else {
			offsets[line] = offset
		}
		offset += len(line)
	}
	return offsets
}
