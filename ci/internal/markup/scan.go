// Package markup handles the Markdown that passes between a forge and a model.
//
// [Visible] reduces a stranger's text to what a person sees on the page, and
// [Inert] makes a model's text unable to act when it is posted. Where the two
// forges could read a construct differently, both err toward doing less.
package markup

import "strings"

// A block is a run of prose lines, or the content of one fenced code block.
type block struct {
	text     string
	fenced   bool
	language string
}

// blocks splits text at its code fences. An unclosed fence runs to the end.
func blocks(text string) []block {
	var (
		all           []block
		body          strings.Builder
		current       block
		fence, indent string
	)
	flush := func(next block) {
		if current.text = body.String(); current.text != "" || current.fenced {
			all = append(all, current)
		}
		body.Reset()
		current = next
	}
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " \t")
		run, info := fenceRun(content)
		switch {
		case !current.fenced && run != "":
			fence = run
			indent = line[:len(line)-len(content)]
			language, _, _ := strings.Cut(info, " ")
			flush(block{fenced: true, language: language})
		case !current.fenced:
			body.WriteString(line)
		case strings.HasPrefix(run, fence) && info == "":
			flush(block{})
		default:
			body.WriteString(strings.TrimPrefix(line, indent))
		}
	}
	flush(block{})
	return all
}

// fenceRun returns the fence that a line starts with, if any, and what follows it.
func fenceRun(line string) (run, info string) {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", ""
	}
	info = strings.TrimLeft(line, line[:1])
	if line[0] == '`' && strings.Contains(info, "`") {
		return "", ""
	}
	return line[:len(line)-len(info)], strings.TrimSpace(info)
}

// mapSpans rewrites prose, giving its code spans to code and the rest to text.
// A span never crosses a line.
func mapSpans(prose string, text, code func(string) string) string {
	var out strings.Builder
	start := 0
	for i := 0; i < len(prose); {
		switch prose[i] {
		case '\\':
			i += 2
		case '`':
			width, length := codeSpan(prose[i:])
			if length > 0 {
				out.WriteString(text(prose[start:i]))
				out.WriteString(code(prose[i : i+length]))
				start = i + length
			}
			i += max(width, length)
		default:
			i++
		}
	}
	out.WriteString(text(prose[start:]))
	return out.String()
}

// codeSpan measures the run of backticks that s starts with, and the span that
// it opens. The length is 0 if the line holds no matching run.
func codeSpan(s string) (width, length int) {
	width = backticks(s)
	for i := width; i < len(s) && s[i] != '\n'; {
		run := backticks(s[i:])
		if run == width {
			return width, i + run
		}
		i += max(run, 1)
	}
	return width, 0
}

func backticks(s string) int { return len(s) - len(strings.TrimLeft(s, "`")) }

// lineFeeds gives every line ending that Markdown knows one form.
func lineFeeds(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

func isWord(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

func keep(s string) string { return s }
