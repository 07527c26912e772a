package file

import (
	"maps"
	"slices"
	"strings"
)

// tabWidth only has to order indentations; no tab is ever expanded by it.
const tabWidth = 4

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func widthOf(indent string) int { return len(indent) + (tabWidth-1)*strings.Count(indent, "\t") }

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// reindent translates the replacement of old, which matched loosely at a line,
// into the file's indentation. It fails if old is nested otherwise than the
// file is: where indentation has meaning, no guess would be safe.
func (d *document) reindent(at int, old, replacement []string) (adapted []string, ok bool) {
	have := d.lines[at : at+len(old)]
	tr, ok := d.translate(have, old, replacement)
	// Models often start quoting at the first word, and indent only the lines after it.
	bareFirst := !ok && indentOf(old[0]) == "" && (len(replacement) == 0 || indentOf(replacement[0]) == "")
	if bareFirst {
		tr, ok = d.translate(have[1:], old[1:], replacement[min(1, len(replacement)):])
	}
	if !ok {
		return nil, false
	}
	adapted = make([]string, len(replacement))
	for i, line := range replacement {
		switch indent := indentOf(line); {
		case isBlank(line):
		case i == 0 && bareFirst:
			adapted[i] = indentOf(have[0]) + line
		default:
			adapted[i] = tr.indent(widthOf(indent)) + line[len(indent):]
		}
	}
	// A line that is only quoted stays the file's own, trailing spaces and all.
	for o, n := range keptLines(old, replacement) {
		adapted[n] = have[o]
	}
	return adapted, true
}

// keptLines maps the lines of old that are also in replacement to their place there.
func keptLines(old, replacement []string) map[int]int {
	kept := map[int]int{}
	if len(replacement) == 0 {
		return kept
	}
	before := strings.Join(old, "\n") + "\n"
	o := 0
	n := 0
	offset := 0
	for _, e := range append(lineEdits(before, strings.Join(replacement, "\n")+"\n"), edit{Start: len(before), End: len(before)}) {
		for range strings.Count(before[offset:e.Start], "\n") {
			kept[o] = n
			o++
			n++
		}
		o += strings.Count(before[e.Start:e.End], "\n")
		n += strings.Count(e.New, "\n")
		offset = e.End
	}
	return kept
}

// A translation turns the model's indentation, by its width, into the file's.
type translation struct {
	known  map[int]string
	widths []int // the keys of known, in order
	// step is one level in the model's text, and unit one in the file.
	step int
	unit string
}

func (d *document) translate(have, old, replacement []string) (tr translation, ok bool) {
	tr.known = map[int]string{}
	for i, line := range old {
		if isBlank(line) {
			continue
		}
		width := widthOf(indentOf(line))
		indent := indentOf(have[i])
		if other, seen := tr.known[width]; seen && widthOf(other) != widthOf(indent) {
			return tr, false
		}
		tr.known[width] = indent
	}
	if len(tr.known) == 0 {
		tr.known[0] = ""
	}
	tr.widths = slices.Sorted(maps.Keys(tr.known))
	for i := 1; i < len(tr.widths); i++ {
		if widthOf(tr.known[tr.widths[i]]) <= widthOf(tr.known[tr.widths[i-1]]) {
			return tr, false
		}
	}
	if d.unit == "" {
		d.unit = unitOf(d.lines, "    ")
	}
	tr.unit = unitOf(have, d.unit)
	tr.step = widthOf(unitOf(old, unitOf(slices.Concat(old, replacement), tr.unit)))
	return tr, true
}

// indent reckons a width that old did not have from the nearest that it did.
func (tr translation) indent(width int) string {
	i, exact := slices.BinarySearch(tr.widths, width)
	if !exact && i > 0 {
		i--
	}
	base := tr.known[tr.widths[i]]
	extra := width - tr.widths[i]
	if extra >= 0 {
		return base + strings.Repeat(tr.unit, extra/tr.step) + strings.Repeat(" ", extra%tr.step)
	}
	levels := (tr.step - 1 - extra) / tr.step
	return base[:max(0, len(base)-levels*len(tr.unit))] + strings.Repeat(" ", extra+levels*tr.step)
}

// unitOf returns the commonest step between the indentation of one line and the next.
func unitOf(lines []string, otherwise string) string {
	votes := map[string]int{}
	unit := otherwise
	previous := ""
	started := false
	for _, line := range lines {
		if isBlank(line) {
			continue
		}
		indent := indentOf(line)
		step, deeper := strings.CutPrefix(indent, previous)
		if !deeper {
			step = strings.TrimPrefix(previous, indent)
		}
		if started && slices.Contains([]string{"\t", "  ", "   ", "    "}, step) {
			votes[step]++
			if votes[step] > votes[unit] {
				unit = step
			}
		}
		previous = indent
		started = true
	}
	return unit
}
