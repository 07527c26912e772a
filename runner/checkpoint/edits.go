package checkpoint

import (
	"slices"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// lineEdits turns one text into another. udiff gives up after about a hundred
// differences and replaces all the rest, so it is shown only the stretches
// between lines that plainly stayed.
func lineEdits(before, after string) (edits []udiff.Edit) {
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

// An anchor is where a line starts in each text.
type anchor struct{ before, after int }

// anchors returns the longest run of lines that each text has once, in the same order.
func anchors(before, after string) []anchor {
	inBefore, inAfter := soleLines(before), soleLines(after)
	type link struct {
		anchor
		previous *link
	}
	// ends[n] is the run of n+1 anchors that ends earliest in after.
	var ends []*link
	for line := range strings.Lines(before) {
		at, shared := inAfter[line]
		if !shared || at < 0 || inBefore[line] < 0 {
			continue
		}
		next := &link{anchor: anchor{inBefore[line], at}}
		n := sort.Search(len(ends), func(i int) bool { return ends[i].after > at })
		if n > 0 {
			next.previous = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, nil)
		}
		ends[n] = next
	}
	if len(ends) == 0 {
		return nil
	}
	var run []anchor
	for l := ends[len(ends)-1]; l != nil; l = l.previous {
		run = append(run, l.anchor)
	}
	slices.Reverse(run)
	return run
}

// soleLines maps each line to its offset, or to -1 if it is repeated.
func soleLines(text string) map[string]int {
	offsets, at := map[string]int{}, 0
	for line := range strings.Lines(text) {
		if _, repeated := offsets[line]; repeated {
			offsets[line] = -1
		} else {
			offsets[line] = at
		}
		at += len(line)
	}
	return offsets
}
