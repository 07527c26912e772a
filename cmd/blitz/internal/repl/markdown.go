package repl

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl/terminal"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
)

// markdown paints a text a line at a time, so that each can be shown as it comes.
type markdown struct {
	// fence is what opened the block of code that the text is in, if any.
	fence string
}

// render returns a line's inert rows. Code and tables are left for the terminal
// to wrap, so they can be copied as they are.
func (m *markdown) render(line string, t theme, width int) []string {
	line = textout.Inert(strings.TrimSuffix(line, "\r"))
	text := strings.TrimLeft(line, " ")
	indent := line[:len(line)-len(text)]
	fence := text[:len(text)-len(strings.TrimLeft(text, "`~"))]
	switch {
	case m.fence == "" && len(fence) >= 3 && !strings.Contains(text[len(fence):], "`"):
		m.fence = fence
		return []string{t.dim(line)}
	case m.fence != "" && strings.HasPrefix(fence, m.fence) && strings.TrimSpace(text) == fence:
		m.fence = ""
		return []string{t.dim(line)}
	case m.fence != "":
		return []string{t.code(line)}
	case strings.HasPrefix(text, "|"):
		return []string{line}
	}
	mark, rest, _ := strings.Cut(text, " ")
	isNumber := len(mark) > 1 && strings.TrimLeft(mark, "0123456789") == "."
	switch {
	case mark != "" && strings.Trim(mark, "#") == "" && !t.plain:
		return terminal.Wrap(t.strong(rest), width, 0)
	case mark == "-" || mark == "*" || mark == ">" || isNumber:
		return terminal.Wrap(indent+t.dim(mark)+" "+inline(rest, t), width, len(indent)+len(mark)+1)
	}
	return terminal.Wrap(indent+inline(text, t), width, len(indent))
}

// inline paints `code`, **bold** and *emphasis*. A star inside a word, or with a
// space beside it, is more likely a product or a glob, and stays.
func inline(text string, t theme) string {
	if t.plain {
		return text
	}
	var b strings.Builder
	for {
		at := strings.IndexAny(text, "`*")
		if at < 0 {
			return b.String() + text
		}
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		b.WriteString(text[:at])
		rest := strings.TrimLeft(text[at:], text[at:at+1])
		mark := text[at : len(text)-len(rest)]
		inner, after, closed := strings.Cut(rest, mark)
		first, _ := utf8.DecodeRuneInString(inner)
		starred := closed && len(mark) <= 3 && (at == 0 || before == ' ' || before == '(') &&
			inner == strings.TrimSpace(inner) && (unicode.IsLetter(first) && first != utf8.RuneError || unicode.IsDigit(first) || first == '`')
		switch {
		case closed && mark[0] == '`':
			b.WriteString(t.code(inner))
		case starred && len(mark) == 1:
			b.WriteString(t.emphasis(inner))
		case starred:
			b.WriteString(t.strong(inner))
		default:
			b.WriteString(mark)
			after = rest
		}
		text = after
	}
}
