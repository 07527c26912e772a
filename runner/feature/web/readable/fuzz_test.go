package readable

import (
	"net/url"
	"testing"
	"unicode/utf8"
)

func FuzzMarkdown(f *testing.F) {
	f.Add(`<title>T</title><main><ol start=3><li><a href="/a">a<pre>b</li></ol><table><tr><td><img alt=c></table><blockquote hidden>d`)
	f.Add("<meta charset=latin1><h1>\xe9</h1></ul></pre>")
	f.Fuzz(func(t *testing.T, page string) {
		if text := Markdown(Decode([]byte(page), "", true), &url.URL{Scheme: "https", Host: "example.com"}); !utf8.ValidString(text) {
			t.Errorf("%q is not UTF-8", text)
		}
	})
}
