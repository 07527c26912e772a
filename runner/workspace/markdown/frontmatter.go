package markdown

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/blitz-runner/blitz/streamio"
)

// split parts the text into its title, the keys of its frontmatter and its body.
// A restriction that is written anywhere but in the frontmatter is an error, since
// the file would otherwise run without it.
func (f *File) split() error {
	lines := strings.Split(f.Text, "\n")
	rest := 0
	if opening := findOpening(lines); opening >= 0 {
		title := strings.TrimSpace(strings.Join(lines[:opening], "\n"))
		fields, closing, err := f.readFields(lines, opening)
		switch usual := title == "" && strings.TrimSpace(lines[opening]) == "---"; {
		case usual && err != nil:
			return err
		// Otherwise the dashes may be a line across the page, so only a key of Blitz's own counts.
		case usual, err == nil && slices.ContainsFunc(fields, func(f field) bool { return isOwnKey(f.key) }):
			f.fields = fields
			f.Title = title
			rest = closing + 1
		}
	}
	f.Body = strings.TrimSpace(strings.Join(lines[rest:], "\n"))
	if f.Title != "" {
		f.Body = strings.TrimSpace(f.Title + "\n\n" + f.Body)
	}
	if err := f.refuseIndentedKeys(); err != nil {
		return err
	}
	return f.refuseStrayKeys(lines, rest)
}

// findOpening returns the index of the first line of dashes, if nothing but a title
// stands above it: headings, comments and at most one other line. Otherwise it is -1.
func findOpening(lines []string) int {
	plainLines := 0
	for i, line := range lines {
		text := strings.TrimSpace(line)
		switch {
		case isDashes(text):
			return i
		case isDecoration(text):
		case isFence(text), plainLines > 0, isRestriction(keyOf(text)):
			return -1
		default:
			plainLines++
		}
	}
	return -1
}

// readFields reads the keys below the opening line, and returns the index of the
// closing one. Each is decoded alone later, so one that is not strict YAML does not
// spoil the rest.
func (f *File) readFields(lines []string, opening int) (fields []field, closing int, err error) {
	const maxFields = 200
	indent := -1
	var starts, ends []int
	for i := opening + 1; i < len(lines); i++ {
		text := strings.TrimLeft(lines[i], " \t")
		margin := len(lines[i]) - len(text)
		outermost := margin <= max(indent, 0)
		if isDashes(strings.TrimSpace(text)) && (outermost || indent < 0) {
			for n := range fields {
				fields[n].value = strings.Join(append([]string{fields[n].value}, lines[starts[n]:ends[n]]...), "\n")
			}
			return fields, i, nil
		}
		if text == "" || text[0] == '#' && outermost {
			continue
		}
		if indent < 0 {
			indent = margin
		}
		if len(fields) > 0 && (margin > indent || strings.ContainsRune("-]}", rune(text[0])) || f.spills(fields[len(fields)-1], text)) {
			ends[len(ends)-1] = i + 1
			continue
		}
		key, value, ok := strings.Cut(text, ":")
		key = strings.Trim(strings.TrimSpace(key), `"'`)
		switch {
		case !ok || key == "":
			return nil, 0, &Error{f.Label, i + 1, fmt.Errorf("%.60q is not `key: value`; indent it if it continues the line above, or end the frontmatter with --- before it", text)}
		case slices.ContainsFunc(fields, func(earlier field) bool { return Key(earlier.key) == Key(key) }):
			return nil, 0, &Error{f.Label, i + 1, fmt.Errorf("%s is set twice; keep one", key)}
		case len(fields) == maxFields:
			return nil, 0, &Error{f.Label, i + 1, fmt.Errorf("the frontmatter has more than %d keys", maxFields)}
		}
		fields = append(fields, field{key, value, i + 1})
		starts = append(starts, i+1)
		ends = append(ends, i+1)
	}
	return nil, 0, &Error{f.Label, opening + 1, errors.New("the frontmatter has no end; close it with a line of ---")}
}

// spills reports whether a line that is not indented goes on with the description
// above it. Agents for Claude Code often have a dialogue there, in <example> tags.
func (f *File) spills(above field, text string) bool {
	if !f.Claude || Key(above.key) != "description" {
		return false
	}
	key, _, hasColon := strings.Cut(text, ":")
	if !hasColon || slices.Contains([]string{"Context", "user", "assistant", "User", "Assistant", "Example", "Examples"}, key) {
		return true
	}
	return strings.ContainsAny(key, " <") && !streamio.LooksLikeRestriction(key)
}

// refuseIndentedKeys finds a restriction that its indent has made a part of the
// plain text above it.
func (f *File) refuseIndentedKeys() error {
	for _, field := range f.fields {
		first, more, _ := strings.Cut(field.value, "\n")
		if first = uncommented(first); first == "" || strings.ContainsAny(first[:1], `|>"'[{`) {
			continue
		}
		for i, line := range strings.Split(more, "\n") {
			if key := keyOf(strings.TrimSpace(line)); isRestriction(key) {
				return &Error{f.Label, field.line + 1 + i, fmt.Errorf("%s is indented, which makes it a part of %s; start it in the same column", key, field.key)}
			}
		}
	}
	return nil
}

// refuseStrayKeys looks for a restriction among the lines that could be meant as
// frontmatter: those above the first prose, and those right below a line of dashes.
// Blocks of code are examples, except for one that stands in the frontmatter's place.
func (f *File) refuseStrayKeys(lines []string, from int) error {
	atTop := from == 0
	nearEdge := true
	inFence := false
	inExample := false
	for i := from; i < len(lines); i++ {
		text := strings.TrimSpace(lines[i])
		key := keyOf(text)
		switch {
		case isFence(text):
			inFence = !inFence
			inExample = inFence && !atTop
			nearEdge = atTop
		case inExample, isDecoration(text):
		case isDashes(text), text == "+++":
			nearEdge = true
		case nearEdge && isRestriction(key):
			return &Error{f.Label, i + 1, fmt.Errorf("%s would not apply, since it is outside the frontmatter; put the keys first in the file, "+
				"as key: value between two lines of --- and with no ``` around them. If it is only text, start it with a capital", key)}
		case key == "" && !strings.HasPrefix(text, "- ") && text == strings.TrimRight(lines[i], " \t"):
			atTop = false
			nearEdge = false
		}
	}
	return nil
}

// keyOf returns the key of a line such as "key: value" or "key = value", or "".
func keyOf(text string) string {
	end := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' && r != '-' })
	if end <= 0 {
		return ""
	}
	if after := strings.TrimSpace(text[end:]); after == "" || after[0] != ':' && after[0] != '=' {
		return ""
	}
	return text[:end]
}

// isRestriction is for a key outside the frontmatter, where "Tools: use grep" is
// prose: a key starts in lower case, or is made of several words.
func isRestriction(key string) bool {
	if key == "" || unicode.IsUpper(rune(key[0])) && !strings.Contains(key, "_") {
		return false
	}
	return streamio.LooksLikeRestriction(key) || slices.Contains([]string{"agent", "when", "stage", "worktree", "isolation", "precheck"}, Key(key))
}

func isOwnKey(key string) bool {
	others := []string{"name", "description", "model", "paths", "schedule", "workflow", "builtin", "enabled", "argument-hint"}
	return isRestriction(key) || slices.Contains(others, key)
}

// isDashes accepts what editors make of ---, such as one long dash.
func isDashes(text string) bool {
	return len(text) > 1 && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.Is(unicode.Dash, r) })
}

// isDecoration reports whether a line is blank, a heading, its underline or a comment.
func isDecoration(text string) bool {
	return strings.Trim(text, "=") == "" || text[0] == '#' || strings.HasPrefix(text, "<!--")
}

func isFence(text string) bool {
	return strings.HasPrefix(text, "```") || strings.HasPrefix(text, "~~~")
}
