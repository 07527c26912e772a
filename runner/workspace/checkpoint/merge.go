package checkpoint

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/blitz-runner/blitz/runner/internal/linediff"
)

// ownSide returns a file as the turns alone would have left it, without what others
// changed in it between their spans. If the two cannot be told apart, it
// returns the file as it is, and false.
func (r *reader) ownSide(c *change) (own side, apart bool, err error) {
	whole, err := r.side(&c.after)
	if err != nil {
		return side{}, false, err
	}
	own = whole
	for _, edit := range slices.Backward(c.foreign) {
		if !edit.recorded() {
			return whole, false, nil
		}
		before, err := r.side(&edit.before)
		if err != nil {
			return side{}, false, err
		}
		after, err := r.side(&edit.after)
		if err != nil {
			return side{}, false, err
		}
		if own, apart = revert(own, before, after); !apart {
			return whole, false, nil
		}
	}
	return own, true, nil
}

// revert takes the edit from before to after out of a later version of the file.
func revert(later, before, after side) (_ side, ok bool) {
	if before.data == after.data && before.mode == after.mode {
		return later, true
	}
	if !later.isText() || !before.isText() || !after.isText() {
		return later, later.mode == "" // Nothing of the edit is left in a deleted file.
	}
	edits := slices.Concat(linediff.Edits(after.data, before.data), linediff.Edits(after.data, later.data))
	udiff.SortEdits(edits)
	var merged strings.Builder
	at := 0
	for i, edit := range edits {
		if i > 0 && edit == edits[i-1] { // The agent took it back itself.
			continue
		}
		// Two insertions at one place have no order.
		if edit.Start < at || i > 0 && edit.End == edits[i-1].Start {
			return later, false
		}
		merged.WriteString(after.data[at:edit.Start])
		merged.WriteString(edit.New)
		at = edit.End
	}
	merged.WriteString(after.data[at:])
	if later.mode == after.mode {
		later.mode = before.mode
	}
	later.data = merged.String()
	return later, true
}
