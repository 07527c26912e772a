package clean

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// maxBlock is the most lines that are counted as one repeated block.
	maxBlock = 8
	// maxLine is the longest line that is compared, or lifted out of a log.
	maxLine = 1000
	// A few short repeats are left as they are, since they may be a file's content.
	leastRepeats, leastSaved = 4, 400
	// A warning is shown shownWarnings times wherever it comes, and then only counted.
	shownWarnings = 5
	// maxWarnings bounds how many different ones are followed.
	maxWarnings = 1000
)

// Repeats counts exact repeats in a stream of text: lines or blocks that follow
// themselves, and warnings wherever they come. The zero value is ready.
type Repeats struct {
	out []byte
	// partial is the start of a line. passing says that its start has been sent on.
	partial string
	passing bool
	passage passage

	// recent are the last lines that were sent on. The last period of them have
	// come again for matched lines, which are held back.
	recent          []string
	period, matched int

	warnings map[string]int
	// omitted lists the warnings that have come too often, in order.
	omitted []string
}

// Write returns the text that is final.
func (r *Repeats) Write(text string) string {
	for piece := range strings.Lines(text) {
		line := r.partial + piece
		r.partial = ""
		whole := strings.HasSuffix(line, "\n")
		switch {
		case r.passing || len(line) > maxLine:
			r.pass(line)
		case !whole:
			r.partial = line
		case r.passage.holds(line):
			r.pass(line)
		case !r.omits(line):
			r.add(line)
		}
	}
	return r.take()
}

// Flush returns what is held back, and the counts so far. The stream may go on.
func (r *Repeats) Flush() string {
	r.pass(r.partial)
	r.partial = ""
	for _, warning := range r.omitted {
		if r.passing {
			r.pass("\n")
		}
		r.out = fmt.Appendf(r.out, "[This line came %d times in all; the first %d are shown:]\n%s", r.warnings[warning], shownWarnings, warning)
	}
	r.omitted = nil
	r.warnings = nil
	return r.take()
}

func (r *Repeats) take() string {
	text := string(r.out)
	r.out = r.out[:0]
	return text
}

// pass sends on text that is part of no repeat.
func (r *Repeats) pass(text string) {
	r.endRun()
	r.recent = r.recent[:0]
	r.out = append(r.out, text...)
	if text != "" {
		r.passing = !strings.HasSuffix(text, "\n")
	}
}

func (r *Repeats) add(line string) {
	if r.period > 0 && line == r.recent[len(r.recent)-r.period+r.matched%r.period] {
		r.matched++
		return
	}
	r.endRun()
	for period := 1; period <= min(maxBlock, len(r.recent)); period++ {
		if line == r.recent[len(r.recent)-period] {
			r.period = period
			r.matched = 1
			return
		}
	}
	r.send(line)
}

func (r *Repeats) send(line string) {
	if len(r.recent) >= 8*maxBlock {
		r.recent = append(r.recent[:0], r.recent[len(r.recent)-maxBlock:]...)
	}
	r.recent = append(r.recent, line)
	r.out = append(r.out, line...)
}

// endRun sends on the lines that were held back, or their count.
func (r *Repeats) endRun() {
	if r.period == 0 {
		return
	}
	block := slices.Clone(r.recent[len(r.recent)-r.period:])
	left := r.matched
	r.period = 0
	if times := left / len(block); times >= leastRepeats && times*len(strings.Join(block, "")) >= leastSaved {
		if len(block) == 1 {
			r.out = fmt.Appendf(r.out, "[The line above came %d more times.]\n", times)
		} else {
			r.out = fmt.Appendf(r.out, "[The %d lines above came %d more times.]\n", len(block), times)
		}
		r.recent = r.recent[:0]
		left %= len(block)
	}
	for i := range left {
		r.send(block[i%len(block)])
	}
}

// omits counts a warning, and reports whether it has been shown often enough.
func (r *Repeats) omits(line string) bool {
	if !isWarning(line) {
		return false
	}
	if r.warnings == nil {
		r.warnings = map[string]int{}
	}
	if r.warnings[line] == 0 && len(r.warnings) == maxWarnings {
		return false
	}
	line = strings.Clone(line) // A part of the text would keep all of it in memory.
	r.warnings[line]++
	if r.warnings[line] == shownWarnings+1 {
		r.omitted = append(r.omitted, line)
	}
	return r.warnings[line] > shownWarnings
}

// isWarning passes over indented lines, which are more often a file's source.
func isWarning(line string) bool {
	if line[0] == ' ' || line[0] == '\t' || !strings.Contains(line, "arn") && !strings.Contains(line, "WARN") {
		return false
	}
	marks := []string{"warning: ", "Warning: ", "warn: ", "npm warn ", "WARN ", "WARN:", "WARN]", "WARNING ", "WARNING:", "WARNING]"}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(line, mark) })
}
