package readable

import (
	"iter"
	"strings"

	"golang.org/x/net/html"
)

// A token is a start tag, an end tag or text, with its entities decoded.
type token struct {
	start, end, text string
	attributes       map[string]string
}

// tokens reads a page with the tokenizer alone. The parser of x/net/html would
// hold the whole tree, and refuses a page that is nested too deeply.
func tokens(page string) iter.Seq[token] {
	return func(yield func(token) bool) {
		tokenizer := html.NewTokenizer(strings.NewReader(strings.ReplaceAll(page, "\x00", "")))
		for more := true; more; {
			kind := tokenizer.Next()
			next := tokenizer.Token()
			switch kind {
			case html.ErrorToken:
				return
			case html.StartTagToken:
				if isFallback(next.Data) {
					tokenizer.NextIsNotRawText()
				}
				more = yield(startTag(next))
			case html.SelfClosingTagToken:
				// An SVG's <title/> or <style/> would otherwise swallow the rest of the page.
				tokenizer.NextIsNotRawText()
				more = yield(startTag(next)) && yield(token{end: next.Data})
			case html.EndTagToken:
				more = yield(token{end: next.Data})
			case html.TextToken:
				more = yield(token{text: next.Data})
			case html.CommentToken, html.DoctypeToken:
			}
		}
	}
}

// isFallback reports whether an element holds the markup for a reader that has no
// scripts, plugins or frames, as Blitz has not. The tokenizer takes that for plain text.
func isFallback(name string) bool {
	return name == "noscript" || name == "noembed" || name == "noframes"
}

func startTag(tag html.Token) token {
	attributes := make(map[string]string, len(tag.Attr))
	for _, attribute := range tag.Attr {
		attributes[attribute.Key] = attribute.Val
	}
	return token{start: tag.Data, attributes: attributes}
}
