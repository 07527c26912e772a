// Package prose fits text into a message: on one line, within a size, or
// between backticks. Sizes are in bytes, and no cut goes through a character.
package prose

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// OneLine makes each run of white space one space, and leaves none at the ends.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Clip returns the longest start of text that has at most limit bytes.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// List names the first few of some items: "a, b and 3 more".
func List(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// Backticks returns a run of at least least backticks that is longer than any
// in text, so that nothing in text closes the Markdown code that it opens.
func Backticks(text string, least int) string {
	run := 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
