package markup

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// hidden matches what a page does not show. The groups are the parts to keep.
var hidden = sync.OnceValue(func() *regexp.Regexp {
	const title = `(?:"[^"]*"|'[^']*'|\([^)]*\))`
	return regexp.MustCompile(`(?s)<!--.*?(?:-->|\z)|<\?.*?\?>|<!\[CDATA\[.*?\]\]>|<![A-Za-z][^>]*>` +
		`|(</?[A-Za-z][\w-]*)\s(?:"[^"]*"|'[^']*'|[^<>"'])*(>)` + // attributes
		`|(!\[)[^\]]*(\](?:\([^\s)]*)?)(?:\s+` + title + `)?` + // an image's alternative text
		`|(\]\([^\s)]*)\s+` + title + // a link's title
		`|(?m:^ {0,3}\[[^\]^]+\]:\s*(?:<[^>\n]*>|\S+)(?:\s+` + title + `)?[ \t]*$)`) // a link definition
})

// Each hidden part can cost a pass over the text, so both are bounded.
const (
	maxText   = 128 << 10
	maxHidden = 200
)

// Visible returns text without what a reader of the rendered page would miss:
// comments, attributes, titles, alternative text and invisible characters.
// Text over 128 KiB is left out, and so is what follows the 200th hidden part.
func Visible(text string) string {
	if len(text) > maxText {
		return "(This text is too long to read.)"
	}
	text = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, lineFeeds(text))
	if !strings.ContainsAny(text, "<[`~") {
		return text
	}
	parts := blocks(text)
	for _, b := range parts {
		// Markup can swallow what looks like code, so beside it nothing counts as code.
		if !b.fenced && opensMarkup(b.text) {
			text = strip(text)
			parts = blocks(text)
			break
		}
	}
	var out strings.Builder
	for _, b := range parts {
		if b.fenced {
			out.WriteString(fence(b.language, b.text))
		} else {
			out.WriteString(b.text)
		}
	}
	return out.String()
}

// opensMarkup reports whether HTML, an image or a titled link starts outside prose's code spans.
func opensMarkup(prose string) bool {
	bare := mapSpans(prose, keep, func(string) string { return "code" })
	return strings.Contains(bare, "<") || hidden().MatchString(bare)
}

func strip(text string) string {
	var out []byte
	end := 0
	matches := hidden().FindAllStringSubmatchIndex(text, maxHidden)
	for _, match := range matches {
		out = hidden().ExpandString(append(out, text[end:match[0]]...), "$1$2$3$4$5", text, match)
		end = match[1]
	}
	if len(matches) == maxHidden {
		return string(out) + "\n(The rest is left out.)"
	}
	return string(out) + text[end:]
}

// Mentions reports whether text holds phrase as a whole word, in any letter
// case, outside quotes, code and hidden markup.
func Mentions(text, phrase string) bool {
	phrase = strings.ToLower(phrase)
	if phrase == "" || !strings.Contains(strings.ToLower(text), phrase) {
		return false
	}
	text = Visible(text)
	// HTML's forms of quotes and code, and GitLab's.
	for _, quoted := range []string{`(?is)<(?:blockquote|pre|code)>.*?</(?:blockquote|pre|code)>`, `(?sm)^>>>$.*?^>>>$`} {
		text = regexp.MustCompile(quoted).ReplaceAllString(text, " ")
	}
	for _, b := range blocks(text) {
		if b.fenced {
			continue
		}
		inParagraph := false
		for line := range strings.Lines(mapSpans(b.text, keep, func(string) string { return " " })) {
			content := strings.TrimSpace(line)
			indented := !inParagraph && (strings.HasPrefix(line, "    ") || line[0] == '\t')
			inParagraph = content != "" && !indented
			if !indented && !strings.HasPrefix(content, ">") && holdsWord(strings.ToLower(content), phrase) {
				return true
			}
		}
	}
	return false
}

// holdsWord finds word where it is no part of a longer name, an address or a path.
func holdsWord(line, word string) bool {
	line = " " + line + "  "
	for from := 0; ; {
		i := strings.Index(line[from:], word)
		if i < 0 {
			return false
		}
		before := line[from+i-1]
		after := line[from+i+len(word):]
		joined := isWord(after[0]) || strings.IndexByte("-./", after[0]) >= 0 && isWord(after[1])
		if !isWord(before) && before != '/' && before != '@' && !joined {
			return true
		}
		from += i + 1
	}
}
