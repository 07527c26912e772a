package gitguard

import (
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
)

// A line is one line of a git configuration file, with its continuations. The
// reading is strict where git's is lenient: what is not plainly understood has
// no key, and so is never taken for harmless.
type line struct {
	text string
	// header is the text of the line that opened the section.
	header string
	// key is "section.name", or "section.*.name" in a subsection, in lower case.
	key, value string
	// inert marks a blank line, a comment, or a header with nothing after it.
	inert bool
}

func parse(text string) (lines []line) {
	var header, section, pending string
	for raw := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		continued := pending != ""
		pending += raw
		if strings.HasSuffix(strings.TrimRight(raw, "\r\n"), `\`) {
			continue
		}
		l := line{text: pending}
		pending = ""
		bare := strings.Trim(l.text, " \t\r\n")
		switch {
		case strings.HasPrefix(bare, "["):
			header = bare
			section = sectionOf(bare)
			l.inert = section != "" && !continued
		case continued:
		case bare == "" || bare[0] == '#' || bare[0] == ';':
			l.inert = true
		case section != "":
			name, value, _ := strings.Cut(bare, "=")
			if name = strings.TrimRight(name, " \t"); isWord(name) {
				l.key = section + "." + strings.ToLower(name)
				l.value = strings.Trim(value, " \t\"")
			}
		}
		l.header = header
		lines = append(lines, l)
	}
	if pending != "" {
		lines = append(lines, line{text: pending, header: header})
	}
	return lines
}

// sectionOf reads [name] and [name "subsection"], and nothing else.
func sectionOf(header string) string {
	inside, closed := strings.CutSuffix(header[1:], "]")
	name, subsection, has := strings.Cut(inside, ` "`)
	subsection, quoted := strings.CutSuffix(subsection, `"`)
	switch {
	case !closed || !isWord(name) || has && (!quoted || strings.ContainsAny(subsection, "\"\\\n")):
		return ""
	case has:
		return strings.ToLower(name) + ".*"
	}
	return strings.ToLower(name)
}

func isWord(name string) bool {
	return name != "" && spelling.IsPlain(name, "-")
}

func join(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		text.WriteString(l.text)
	}
	return text.String()
}
