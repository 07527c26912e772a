package readable

import (
	"bytes"
	"cmp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a body as UTF-8, by its byte order mark, the charset of its
// header or, for HTML, that of its meta element.
func Decode(body []byte, charset string, isHTML bool) string {
	if isHTML && charset == "" {
		charset = declared(body)
	}
	encoding, err := htmlindex.Get(charset)
	if err != nil {
		encoding = unicode.UTF8
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), body) // decoders replace what is invalid
	return strings.ToValidUTF8(string(text), "\ufffd")
}

// declared looks where the HTML standard says that the declaration must be.
func declared(body []byte) string {
	for t := range tokens(string(bytes.ToLower(body[:min(len(body), 1024)]))) {
		_, inContent, _ := strings.Cut(t.attributes["content"], "charset=")
		// A page that could be read this far is not UTF-16, whatever it says.
		if charset := cmp.Or(t.attributes["charset"], inContent); t.start == "meta" && charset != "" && !strings.HasPrefix(charset, "utf-16") {
			return charset
		}
	}
	return ""
}
