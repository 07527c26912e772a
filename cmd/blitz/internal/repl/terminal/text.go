package terminal

import (
	"iter"
	"strings"

	"github.com/rivo/uniseg"
)

// cells yields the characters of a line with their widths. A colour's sequence
// is a character of no width, and a tab is four spaces.
func cells(line string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for line := strings.ReplaceAll(line, "\t", "    "); line != ""; {
			var cell string
			var width int
			if end := colourEnd(line); end > 0 {
				cell = line[:end]
				line = line[end:]
			} else {
				cell, line, width, _ = uniseg.FirstGraphemeClusterInString(line, -1)
			}
			if !yield(cell, width) {
				return
			}
		}
	}
}

// colourEnd is the length of the colour's sequence that text starts with, or 0.
func colourEnd(text string) int {
	rest, ok := strings.CutPrefix(text, "\x1b[")
	if rest, ends := strings.CutPrefix(strings.TrimLeft(rest, "0123456789;:"), "m"); ok && ends {
		return len(text) - len(rest)
	}
	return 0
}

// KeepColours passes all of a line but its colours' sequences through change.
func KeepColours(line string, change func(string) string) string {
	var b strings.Builder
	for cell := range cells(line) {
		if colourEnd(cell) == 0 {
			cell = change(cell)
		}
		b.WriteString(cell)
	}
	return b.String()
}

// WithoutColours leaves a line's colours out.
func WithoutColours(line string) string {
	var b strings.Builder
	for cell := range cells(line) {
		if colourEnd(cell) == 0 {
			b.WriteString(cell)
		}
	}
	return b.String()
}

// Width is the number of columns that a line fills.
func Width(line string) (total int) {
	for _, width := range cells(line) {
		total += width
	}
	return total
}

// Clip cuts a line to a width, with an ellipsis. Its colours all stay, so each
// still ends.
func Clip(line string, width int) string {
	if Width(line) > width {
		width--
	} else {
		return strings.ReplaceAll(line, "\t", "    ")
	}
	var b strings.Builder
	used := 0
	for cell, w := range cells(line) {
		switch {
		case used+w <= width || colourEnd(cell) > 0:
			b.WriteString(cell)
		case used <= width:
			b.WriteString("…")
		}
		used += w
	}
	return b.String()
}

// Wrap breaks a line between words, or inside one that is too long. Rows after
// the first are indented by hang. Each row starts and ends its own colours.
func Wrap(line string, width, hang int) (rows []string) {
	hang = min(hang, width/2)
	var (
		row, colours string
		used         int
		// The last space that the row could be broken at: the offset and column after it.
		space, spaceColumn int
		spaceColours       string
	)
	for cell, w := range cells(line) {
		for used+w > width && used > hang {
			if cell == " " || space == 0 {
				space = len(row)
				spaceColumn = used
				spaceColours = colours
			}
			head := strings.TrimRight(row[:space], " ")
			if spaceColours != "" {
				head += "\x1b[0m"
			}
			rows = append(rows, head)
			row = strings.Repeat(" ", hang) + spaceColours + row[space:]
			used = hang + used - spaceColumn
			space = 0
			if cell == " " {
				cell = ""
				w = 0
			}
		}
		row += cell
		used += w
		switch {
		case cell == " " && used > hang:
			space = len(row)
			spaceColumn = used
			spaceColours = colours
		case cell == "\x1b[0m":
			colours = ""
		case colourEnd(cell) > 0:
			colours += cell
		}
	}
	return append(rows, row)
}
