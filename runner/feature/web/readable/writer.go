package readable

import (
	"strings"
	"unicode"

	"github.com/blitz-runner/blitz/runner/kit/prose"
)

// maxIndent keeps deep nesting from multiplying the size of the text.
const maxIndent = 24

// A writer lays out Markdown. It holds back breaks, spaces and opening marks
// until a word follows, so that an empty element leaves nothing behind.
type writer struct {
	strings.Builder
	// indent starts each line, and bullet replaces its end on the next one.
	indent, bullet string
	breaks         int
	space          bool
	opening        []string
	// flat counts the open elements that must stay on one line.
	flat int
}

func (w *writer) lineBreaks(n int) {
	if w.flat > 0 {
		w.space = true
	} else if w.bullet == "" {
		w.breaks = max(w.breaks, n)
	}
}

// put writes text as it is, after all that was held back.
func (w *writer) put(text string) {
	indent := w.indent[max(len(w.indent)-maxIndent, 0):]
	switch {
	case w.breaks > 0 || w.Len() == 0:
		if w.Len() > 0 {
			w.WriteString("\n\n"[:w.breaks])
		}
		w.WriteString(indent[:max(len(indent)-len(w.bullet), 0)] + w.bullet)
	case w.space:
		w.WriteByte(' ')
	}
	for _, mark := range w.opening {
		w.WriteString(mark)
	}
	w.WriteString(text)
	w.bullet = ""
	w.breaks = 0
	w.space = false
	w.opening = w.opening[:0]
}

// words writes text with each run of white space as one space.
func (w *writer) words(text string) {
	for text != "" {
		word := strings.TrimLeftFunc(text, unicode.IsSpace)
		w.space = w.space || len(word) < len(text)
		end := strings.IndexFunc(word, unicode.IsSpace)
		if end < 0 {
			end = len(word)
		}
		text = word[end:]
		if end > 0 {
			w.put(word[:end])
		}
	}
}

// wrap puts marks around what is written until the returned function is called.
func (w *writer) wrap(before, after string) func() {
	w.opening = append(w.opening, before)
	start := w.Len()
	return func() {
		if w.Len() > start {
			w.WriteString(after)
		} else {
			w.opening = w.opening[:len(w.opening)-1]
		}
	}
}

func (w *writer) code(language, text string) {
	if text = strings.Trim(text, "\n"); strings.TrimSpace(text) == "" {
		return
	}
	if w.flat > 0 {
		w.words("`" + text + "`")
		return
	}
	fence := prose.Backticks(text, 3)
	w.lineBreaks(2)
	for line := range strings.SplitSeq(fence+language+"\n"+text+"\n"+fence, "\n") {
		w.put(line)
		w.breaks = 1
	}
	w.breaks = 2
}
