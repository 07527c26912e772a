package linediff

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const contextLines = 3

// Unified writes ordered edits of whole lines as a unified diff. udiff's own
// writer counts the lines from the top for each edit, which takes minutes for a
// large file with many.
func Unified(from, to, before string, edits []udiff.Edit) string {
	if len(edits) == 0 {
		return ""
	}
	var diff strings.Builder
	fmt.Fprintf(&diff, "--- %s\n+++ %s\n", from, to)
	// So many lines of each text lie above the offset at.
	at := 0
	oldAbove := 0
	newAbove := 0
	for len(edits) > 0 {
		start := linesBack(before, edits[0].Start)
		passed := strings.Count(before[at:start], "\n")
		oldAbove += passed
		newAbove += passed
		at = start
		var h hunk
		for joined := true; joined; {
			edit := edits[0]
			h.add(' ', before[at:edit.Start])
			h.add('-', before[edit.Start:edit.End])
			h.add('+', edit.New)
			at = edit.End
			edits = edits[1:]
			joined = len(edits) > 0 && linesBack(before, edits[0].Start) <= linesOn(before, at)
		}
		end := linesOn(before, at)
		h.add(' ', before[at:end])
		fmt.Fprintf(&diff, "@@ -%s +%s @@\n", span(oldAbove, h.oldLines), span(newAbove, h.newLines))
		diff.Write(h.text)
		oldAbove += h.oldLines
		newAbove += h.newLines
		at = end
	}
	return diff.String()
}

type hunk struct {
	text               []byte
	oldLines, newLines int
}

func (h *hunk) add(mark byte, lines string) {
	for line := range strings.Lines(lines) {
		h.text = append(append(h.text, mark), line...)
		if !strings.HasSuffix(line, "\n") {
			h.text = append(h.text, "\n\\ No newline at end of file\n"...)
		}
		if mark != '+' {
			h.oldLines++
		}
		if mark != '-' {
			h.newLines++
		}
	}
}

func span(above, lines int) string {
	switch lines {
	case 0:
		return fmt.Sprintf("%d,0", above)
	case 1:
		return fmt.Sprint(above + 1)
	}
	return fmt.Sprintf("%d,%d", above+1, lines)
}

// linesBack returns where the context above an offset starts.
func linesBack(text string, at int) int {
	for range contextLines {
		at = strings.LastIndexByte(text[:max(at-1, 0)], '\n') + 1
	}
	return at
}

// linesOn returns where the context below an offset ends.
func linesOn(text string, at int) int {
	for range contextLines {
		line, _, _ := strings.Cut(text[at:], "\n")
		at = min(at+len(line)+1, len(text))
	}
	return at
}
