package shellscan

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Marks stand in text for what is not a character. A command that holds these
// bytes itself is unreadable, so they cannot be forged.
const (
	gap      = "\x00" // between two words
	anyText  = "\x01" // an expansion, known only at run time
	anyName  = "\x02" // what a glob matches in one file name
	wildcard = "\x03" // a pattern's *
	marks    = gap + anyText + anyName + wildcard
)

// A word is one argument after quote removal.
type word struct {
	// text has marks in place of expansions and globs.
	text string
	// spelling is text with its globs as they were written.
	spelling string
	// splits says that it may become several words of any content.
	splits bool
	// home says that it starts with a ~ that the shell expands.
	home bool
}

func literal(text string) word { return word{text: text, spelling: text} }

func unknownWords() word { return word{text: anyText, spelling: anyText, splits: true} }

func (w word) known() bool { return !strings.ContainsAny(w.text, marks) }

// mayBeOption reports whether an expansion decides how the word starts.
func (w word) mayBeOption() bool {
	return w.splits || strings.HasPrefix(w.text, anyText) || strings.HasPrefix(w.text, "-") && !w.known()
}

// filled returns the word with a placeholder, such as find's {}, made unknown.
func (w word) filled(placeholder string) word {
	w.text = strings.ReplaceAll(w.text, placeholder, anyText)
	w.spelling = strings.ReplaceAll(w.spelling, placeholder, anyText)
	return w
}

type wordBuilder struct {
	text, spelling strings.Builder
	splits         bool
	// inSet is set from a glob's "[" on; the rest of the name is taken as unknown.
	inSet bool
}

func readWord(node *syntax.Word) word {
	if node == nil {
		return word{}
	}
	var b wordBuilder
	braces := hasBraces(node)
	for i, part := range node.Parts {
		lit, isLit := part.(*syntax.Lit)
		if !isLit {
			b.part(part, false)
			continue
		}
		if before, _, found := strings.Cut(lit.Value, "{"); found && braces {
			b.unquoted(before, true)
			b.add(anyText)
			b.splits = true
			break
		}
		b.unquoted(lit.Value, i < len(node.Parts)-1)
	}
	first, _ := node.Parts[0].(*syntax.Lit)
	return word{b.text.String(), b.spelling.String(), b.splits, first != nil && strings.HasPrefix(first.Value, "~")}
}

// hasBraces reports whether a word may hold a brace expansion.
func hasBraces(node *syntax.Word) bool {
	var unquoted strings.Builder
	for _, part := range node.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			unquoted.WriteString(lit.Value)
		}
	}
	_, inner, _ := strings.Cut(unquoted.String(), "{")
	inner = inner[:max(0, strings.LastIndexByte(inner, '}'))]
	return strings.Contains(inner, ",") || strings.Contains(inner, "..")
}

func (b *wordBuilder) add(text string) {
	b.spelling.WriteString(text)
	if !b.inSet || text == anyText {
		b.text.WriteString(text)
	}
}

func (b *wordBuilder) part(part syntax.WordPart, quoted bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		b.add(unescape(part.Value, "$`\"\\"))
	case *syntax.SglQuoted:
		if part.Dollar && strings.Contains(part.Value, `\`) {
			b.add(anyText)
		} else {
			b.add(part.Value)
		}
	case *syntax.DblQuoted:
		for _, inner := range part.Parts {
			b.part(inner, true)
		}
	case *syntax.ParamExp:
		b.add(anyText)
		b.splits = b.splits || !quoted || part.Index != nil || part.Exp != nil || part.Excl || part.Param == nil || part.Param.Value == "@"
	default:
		b.add(anyText)
		b.splits = b.splits || !quoted
	}
}

func (b *wordBuilder) unquoted(text string, continues bool) {
	lastClose := strings.LastIndexByte(text, ']')
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			b.add(text[i : i+1])
		case c == '*' || c == '?' || c == '[' && (continues || i < lastClose):
			b.spelling.WriteByte(c)
			b.text.WriteString(anyName)
			b.inSet = b.inSet || c == '['
		default:
			b.inSet = b.inSet && c != '/'
			b.add(text[i : i+1])
		}
	}
}

// unescape drops the backslash before each of the special characters.
func unescape(text, special string) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(special, text[i+1]) >= 0 {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

func texts(words []word) []string {
	out := make([]string, len(words))
	for i, w := range words {
		out[i] = w.text
	}
	return out
}

func join(words []word) string { return strings.Join(texts(words), gap) }

func spell(words []word) string {
	out := make([]string, len(words))
	for i, w := range words {
		out[i] = w.spelling
	}
	return strings.Join(out, gap)
}
