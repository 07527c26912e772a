package file

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/blitz-runner/blitz/runner/internal/linediff"
)

func (d *draft) diff() (string, error) {
	var diff strings.Builder
	for _, c := range d.changes {
		if c.after.sameAs(c.before) {
			continue
		}
		from := c.label(c.before, "a/")
		to := c.label(c.after, "b/")
		before := c.before.readable()
		after := c.after.readable()
		switch {
		case c.before.opaque || isBinary(before) || isBinary(after):
			fmt.Fprintf(&diff, "Binary files %s and %s differ\n", from, to)
		case before == after:
			fmt.Fprintf(&diff, "--- %s\n+++ %s\n", from, to)
		default:
			diff.WriteString(validUTF8(linediff.Unified(from, to, before, lineEdits(before, after))))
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

// lineEdits keeps a rename in many places from being buried in an approval's diff.
func lineEdits(before, after string) []edit {
	if edits := udiff.Lines(before, after); changedLines(before, edits) < 50 {
		return edits
	}
	return linediff.Edits(before, after)
}

func changedLines(before string, edits []edit) (n int) {
	for _, e := range edits {
		n += strings.Count(before[e.Start:e.End], "\n") + strings.Count(e.New, "\n")
	}
	return n
}
