package textout

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Inert spells out the characters that would drive a terminal or reorder what
// it shows, as \x1b or \u202e. Newlines and tabs stay.
func Inert(text string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if drivesTerminal(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func drivesTerminal(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// lineLimit is the most characters that [Line] keeps.
const lineLimit = 160

// Line makes one short, inert line of any text.
func Line(text string) string {
	text = strings.TrimSpace(text)
	count := 0
	for i := range text {
		count++
		if count > lineLimit {
			text = text[:i] + "…"
			break
		}
	}
	// A strings.Replacer takes longer to build than a long table can afford for each cell.
	return strings.ReplaceAll(strings.ReplaceAll(Inert(text), "\n", " ⏎ "), "\t", " ")
}

// Defuse puts a backslash into whatever a CI runner would take for a command:
// GitHub's :: at the start of a line, and ##[, ##vso[ or ##teamcity[ anywhere.
// In Markdown the text still reads the same. An invisible character would not
// do, and hides nothing here, since .NET's string comparisons skip those.
func Defuse(text string) string {
	var b strings.Builder
	copied := 0
	escape := func(at int) {
		b.WriteString(text[copied:at] + `\`)
		copied = at
	}
	var (
		lineStart = true // only blanks so far
		colon     = -1   // where the line's leading colon is, if it came last
		hashes    int    // the run of # before this point, or before this word
		inWord    bool
	)
	for i, r := range text {
		if !unicode.IsSpace(r) && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Mn) {
			continue
		}
		switch {
		case r == ':' && colon >= 0:
			escape(colon)
		case r == '[' && hashes >= 2:
			escape(i)
		}
		colon = -1
		if r == ':' && lineStart {
			colon = i
		}
		lineStart = r == '\n' || r == '\r' || lineStart && unicode.IsSpace(r)
		switch {
		case r == '#' && inWord:
			hashes = 1
		case r == '#':
			hashes++
		case !unicode.IsLetter(r):
			hashes = 0
		}
		inWord = unicode.IsLetter(r)
	}
	return b.String() + text[copied:]
}

// inertJSON does the work of Inert and Defuse with JSON's own escapes, so the
// value stays the same.
func inertJSON(value string) string {
	holdsCommand := Defuse(value) != value
	var b strings.Builder
	for _, r := range value {
		switch {
		case r == '\r': // Only possible between tokens.
		case r == '#' && holdsCommand, drivesTerminal(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
