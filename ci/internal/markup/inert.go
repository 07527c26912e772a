package markup

import (
	"regexp"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/prose"
)

// joiner has no width, and ends a mention or a command before it starts.
const joiner = "\u2060"

// Inert returns Markdown that reads the same as text but notifies nobody, loads
// no image, holds no HTML, runs no quick action and leaves no code block open.
func Inert(text string) string {
	var out strings.Builder
	for _, b := range blocks(lineFeeds(text)) {
		if b.fenced {
			// At the margin and after a blank line, no list or quote can end the block early.
			out.WriteString("\n" + Fence(b.language, b.text))
		} else {
			out.WriteString(withoutActions(mapSpans(b.text, inertProse, inertSpan)))
		}
	}
	return strings.Trim(out.String(), "\n")
}

// Line is [Inert] for text that must stay on one line of at most limit bytes.
func Line(text string, limit int) string {
	return withoutActions(mapSpans(Cut(prose.OneLine(text), limit), inertProse, inertSpan))
}

// Code returns text as one code span.
func Code(text string) string {
	text = prose.OneLine(text)
	ticks := prose.Backticks(text, 1)
	if len(ticks) > 1 || text == "" {
		text = " " + text + " "
	}
	return inertSpan(ticks + text + ticks)
}

// Fence returns text as a code block that nothing in it can close. A line that
// looks like a quick action is changed, since not every GitLab skips code.
func Fence(language, text string) string { return fence(language, withoutActions(text)) }

func fence(language, text string) string {
	if strings.ContainsAny(language, "`<@") {
		language = ""
	}
	ticks := prose.Backticks(text, 3)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return ticks + Cut(language, 40) + "\n" + text + ticks + "\n"
}

// Cut shortens text to limit bytes, and marks the cut.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return prose.Clip(text, limit) + "…"
}

// Unmentioned breaks the mentions of plain text, such as a title or a commit message.
func Unmentioned(text string) string {
	var out strings.Builder
	for i := range len(text) {
		out.WriteByte(text[i])
		if startsMention(text, i) {
			out.WriteString(joiner)
		}
	}
	return out.String()
}

// ForCommit breaks what a forge would obey in a commit's message: the words that
// switch its pipelines off, and the claim of a further author.
func ForCommit(text string) string {
	orders := regexp.MustCompile(`(?i)(\[|\*\*\*)((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)|(co-)(authored-by)`)
	return orders.ReplaceAllString(text, "${1}${3}"+joiner+"${2}${4}")
}

// Unclosing breaks the words by which a commit or a pull request closes an issue,
// on GitHub and by GitLab's default pattern. The reference itself still links.
func Unclosing(text string) string {
	keyword := regexp.MustCompile(`(?i)clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?`)
	reference := regexp.MustCompile(`(?i)^(?:issues?\s+)?(?:\S*(?:#\d|https?://|g[hl]-\d)|\[[^\]]*\][(\[])`)
	const reach = 600 // the longest names of a group and a project fit
	var out strings.Builder
	done := 0
	for _, at := range keyword.FindAllStringIndex(text, -1) {
		after := text[at[1]:]
		if rest := strings.TrimLeft(after, " \t\r\n:*_"); len(rest) < len(after) && reference.MatchString(rest[:min(len(rest), reach)]) {
			out.WriteString(text[done:at[0]+1] + joiner)
			done = at[0] + 1
		}
	}
	return out.String() + text[done:]
}

// startsMention leaves addresses alone. An underscore before the sign may be emphasis.
func startsMention(s string, i int) bool {
	return s[i] == '@' && i+1 < len(s) && s[i+1] > ' ' && (i == 0 || !isWord(s[i-1]) || s[i-1] == '_')
}

// inertSpan allows for a table, in which a bar ends a span.
func inertSpan(span string) string {
	if strings.Contains(span, "|") {
		return strings.NewReplacer("<", "<"+joiner, "![", "!"+joiner+"[").Replace(Unmentioned(span))
	}
	return span
}

func inertProse(s string) string {
	var out strings.Builder
	word := 0
	for i := 0; i < len(s); i++ {
		switch c, rest := s[i], s[i+1:]; {
		case c == '\\' && rest != "" && strings.IndexByte("\\`<&", rest[0]) >= 0:
			out.WriteString(s[i : i+2])
			i++
		case c == '`' || c == '~' && strings.HasPrefix(rest, "~~"):
			out.WriteString("\\" + string(c))
		case c == '<':
			out.WriteString("&lt;")
		case c == '&' && (strings.HasPrefix(rest, "#") || strings.HasPrefix(rest, "commat;")):
			out.WriteString("&amp;")
		case c == '!' && strings.HasPrefix(rest, "["):
			out.WriteString("!" + joiner)
		case startsMention(s, i) && strings.HasPrefix(s[word:], "https://"):
			out.WriteString("%40")
		case startsMention(s, i):
			out.WriteString("@" + joiner)
		default:
			out.WriteByte(c)
			if c <= ' ' {
				word = i + 1
			}
		}
	}
	return out.String()
}

// withoutActions breaks each line that GitLab, or a bot, would take for a command.
func withoutActions(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		// GitLab drops carriage returns before it looks for commands.
		content := strings.TrimLeft(strings.ReplaceAll(line, "\r", ""), " \t")
		if name, ok := strings.CutPrefix(content, "/"); ok {
			n := 0
			for n < len(name) && (isWord(name[n]) || name[n] == '-') {
				n++
			}
			if n > 0 && (n == len(name) || name[n] <= ' ') {
				line = strings.Replace(line, "/", joiner+"/", 1)
			}
		}
		out.WriteString(line)
	}
	return out.String()
}
