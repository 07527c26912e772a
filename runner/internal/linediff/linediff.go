// Package linediff finds the lines that changed between two texts, however many
// they are.
package linediff

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Edits turns one text into another. Past some fifty changes, udiff gives up and
// replaces all between them, so it is only given the gaps between lines that
// surely stay.
func Edits(before, after string) (edits []udiff.Edit) {
	var from anchor
	for _, to := range append(anchors(before, after), anchor{before: len(before), after: len(after)}) {
		if old, now := before[from.before:to.before], after[from.after:to.after]; old != now {
			for _, edit := range udiff.Lines(old, now) {
				edits = append(edits, udiff.Edit{Start: from.before + edit.Start, End: from.before + edit.End, New: edit.New})
			}
		}
		from = to
	}
	return edits
}

// An anchor is the offsets of a line that each text has exactly once.
type anchor struct {
	before, after int
	previous      *anchor
}

// anchors returns the longest run of them that is in order in both texts.
func anchors(before, after string) (run []anchor) {
	inBefore := singleLines(before)
	inAfter := singleLines(after)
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
	offsets := map[string]int{}
	offset := 0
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
