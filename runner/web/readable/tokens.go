package readable

import (
	stdhtml "html"
	"iter"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/html"
)

// A token is a start tag, an end tag or text, with its entities decoded.
type token struct {
	start, end, text string
	attributes       map[string]string
}

// tokens reads HTML with a lexer that, unlike x/net/html, has no table to build at start-up.
func tokens(source string) iter.Seq[token] {
	return func(yield func(token) bool) {
		// The lexer reads svg, math and xml as strict XML, in which one stray quote
		// swallows the rest of the page. Under other names they are ordinary elements.
		clean := strings.NewReplacer("\x00", "", "\r\n", "\n", "<svg", "<x-svg", "</svg", "</x-svg", "<math", "<x-math", "</math", "</x-math", "<xml", "<x-xml", "</xml", "</x-xml")
		lexer := html.NewLexer(parse.NewInputString(clean.Replace(source)))
		var tag token
		for more := true; more; {
			switch kind, _ := lexer.Next(); kind {
			case html.ErrorToken:
				return
			case html.StartTagToken:
				tag = token{start: string(lexer.Text())}
			case html.AttributeToken:
				value := string(lexer.AttrVal())
				if len(value) > 1 && (value[0] == '"' || value[0] == '\'') {
					value = value[1 : len(value)-1]
				}
				if tag.attributes == nil {
					tag.attributes = map[string]string{}
				}
				tag.attributes[string(lexer.AttrKey())] = unescapeAttribute(value)
			case html.StartTagCloseToken:
				more = yield(tag)
			case html.StartTagVoidToken:
				more = yield(tag) && yield(token{end: tag.start})
			case html.EndTagToken:
				more = yield(token{end: strings.ToLower(string(lexer.Text()))})
			case html.TextToken:
				more = yield(token{text: stdhtml.UnescapeString(string(lexer.Text()))})
			default:
			}
		}
	}
}

// unescapeAttribute leaves alone an entity with no semicolon, as in ?a=1&copy=2.
func unescapeAttribute(value string) string {
	if !strings.Contains(value, ";") {
		return value
	}
	return stdhtml.UnescapeString(value)
}
