package clean

import (
	"slices"
	"strings"
)

// maxDetail is how many indented lines under a failure come with it.
const maxDetail = 4

// Failures returns the lines of log[from:to] that report a failure, each once and
// with the start of its details, in at most limit bytes. more counts those that did not fit.
func Failures(log string, from, to, limit int) (lines string, more int) {
	var found strings.Builder
	var passage passage
	shown := map[string]bool{}
	detail := 0
	indent := 0
	end := 0
	for line := range strings.Lines(log[:to]) {
		start := end
		end += len(line)
		// A line is lifted whole or not at all, since part of a secret is not recognised.
		if passage.holds(line) || start < from || len(line) > maxLine || !strings.HasSuffix(line, "\n") {
			detail = 0
			continue
		}
		fits := found.Len()+len(line) <= limit
		failure := isFailure(line)
		switch {
		case failure && !shown[line] && fits:
			shown[line] = true
			found.WriteString(line)
			detail = maxDetail
			indent = indentOf(line)
		case failure && !shown[line]:
			more++
			detail = 0
		case detail > 0 && indentOf(line) > indent && fits:
			found.WriteString(line)
			detail--
		default:
			detail = 0
		}
	}
	return found.String(), more
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// isFailure knows the words of the usual compilers and test runners.
func isFailure(line string) bool {
	line = strings.TrimSpace(line)
	starts := []string{"not ok ", "E   ", "Traceback (", "Exception in ", "✗", "✕", "✘", "✖", "● "}
	if slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(line, start) }) {
		return true
	}
	marks := []string{
		"error: ", "Error: ", "error[", ": error ", "npm error ", "Exception: ", "fatal: ", "panic: ", "panicked at ",
		"Failure: ", "Segmentation fault", ": *** ",
	}
	if slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(line, mark) }) {
		return true
	}
	words := []string{"FAIL", "FAILED", "FAILURE", "ERROR", "ERR!", "FATAL"}
	for word := range strings.FieldsSeq(line) {
		if slices.Contains(words, strings.Trim(word, "[]():*")) {
			return true
		}
	}
	return false
}
