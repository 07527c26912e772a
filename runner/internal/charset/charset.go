// Package charset finds the encoding that a project declares for a file, in
// .gitattributes or .editorconfig. It never guesses one from the content.
package charset

import (
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Charset is a declared encoding. The nil Charset is UTF-8.
type Charset struct {
	// Name is spelt as the project spells it.
	Name     string
	Encoding encoding.Encoding
	// Marked says that a new file starts with a byte order mark.
	Marked bool
}

// named returns nil for UTF-8, and for a name that it does not know.
func named(name string) *Charset {
	label, marked := strings.CutSuffix(strings.ToLower(name), "-bom")
	// The index has the web's names, which differ from iconv's in these.
	switch label {
	case "latin1", "latin-1", "iso-8859-1", "iso8859-1":
		return &Charset{Name: name, Encoding: charmap.ISO8859_1}
	case "ascii", "us-ascii":
		return nil
	case "cp932":
		label = "shift_jis"
	case "cp936":
		label = "gbk"
	case "cp949":
		label = "euc-kr"
	case "cp950":
		label = "big5"
	}
	found, err := htmlindex.Get(label)
	if err != nil || found == unicode.UTF8 || found == encoding.Replacement {
		return nil
	}
	return &Charset{Name: name, Encoding: found, Marked: marked || label == "utf-16"}
}

// Decode turns a file into UTF-8. A byte order mark is dropped, and overrides the Charset.
func (c *Charset) Decode(r io.Reader) io.Reader {
	var declared transform.Transformer = transform.Nop
	if c != nil {
		declared = c.Encoding.NewDecoder()
	}
	return transform.NewReader(r, unicode.BOMOverride(declared))
}
