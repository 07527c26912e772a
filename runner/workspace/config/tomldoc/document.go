// Package tomldoc knows where each key of a TOML file is written, so that an
// error can name its line and an edit can leave the rest of the file as it was.
package tomldoc

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
)

const bom = "\uFEFF"

// A Document is a parsed file.
type Document struct {
	// Tree holds the values, as the TOML library decodes them.
	Tree map[string]any

	text   []byte
	places []place
}

// A span is a range of bytes in the text.
type span struct{ start, end int }

// A place is a table's header, or a key with its value.
type place struct {
	key []string
	// table is how many parts of key the header or inline table above gives.
	table            int
	isHeader, inline bool
	whole, value     span
	// items are the strings of a list.
	items []span
}

// A SyntaxError says where a text stops being TOML, or passes a limit. It quotes no value.
type SyntaxError struct {
	Line   int
	Reason string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// Parse reads a document. Its error is a [*SyntaxError].
func Parse(text []byte) (*Document, error) {
	d := &Document{text: text, Tree: map[string]any{}}
	body := bytes.TrimPrefix(text, []byte(bom))
	if err := d.locate(body); err != nil {
		return nil, err
	}
	if err := toml.Unmarshal(body, &d.Tree); err != nil {
		failure := &SyntaxError{Line: 1, Reason: "this is not TOML in UTF-8: " + strings.TrimPrefix(err.Error(), "toml: ")}
		if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
			failure.Line, _ = decode.Position()
		}
		return nil, failure
	}
	return d, nil
}

// Both the library's work and this package's grow with the square of these.
const maxKeys, maxDepth = 10_000, 32

// locate finds the keys up to the first syntax error, and holds them to the limits.
func (d *Document) locate(body []byte) error {
	var parser unstable.Parser
	var table []string
	offset := len(d.text) - len(body)
	// Each item of a [[list]] is decoded by itself, so past ones count as one key.
	pastItems := 0
	item := 0
	for parser.Reset(body); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			d.index(node, table, offset, false)
		} else {
			var at span
			table, at = keyOf(node, offset)
			if item > 0 {
				pastItems = pastItems + len(d.places) - item
				item = 0
			}
			d.places = append(d.places, place{key: table, table: len(table), isHeader: true, whole: at})
			if node.Kind == unstable.ArrayTable {
				item = len(d.places)
			}
		}
		if last := d.places[len(d.places)-1]; len(last.key) > maxDepth {
			return &SyntaxError{d.lineOf(last), fmt.Sprintf("a key is more than %d tables deep; no setting is", maxDepth)}
		} else if len(d.places)-pastItems > maxKeys {
			return &SyntaxError{d.lineOf(last), fmt.Sprintf("there are more than %d keys; remove some", maxKeys)}
		}
	}
	return nil
}

func (d *Document) lineOf(p place) int { return 1 + bytes.Count(d.text[:p.whole.start], []byte("\n")) }

func spanOf(node *unstable.Node, offset int) span {
	return span{offset + int(node.Raw.Offset), offset + int(node.Raw.Offset+node.Raw.Length)}
}

// keyOf returns a dotted key and the span of its last part.
func keyOf(node *unstable.Node, offset int) (key []string, last span) {
	for parts := node.Key(); parts.Next(); {
		key = append(key, string(parts.Node().Data))
		last = spanOf(parts.Node(), offset)
	}
	return key, last
}

func (d *Document) index(node *unstable.Node, table []string, offset int, inline bool) {
	key, last := keyOf(node, offset)
	p := place{key: slices.Concat(table, key), table: len(table), inline: inline, whole: spanOf(node, offset)}
	p.value = span{p.whole.end - len(bytes.TrimLeft(d.text[last.end:p.whole.end], " \t=")), p.whole.end}
	at := len(d.places)
	d.places = append(d.places, p)
	// A key that is too deep stays the last, for locate to see.
	for children := node.Value().Children(); len(d.places[len(d.places)-1].key) <= maxDepth && children.Next(); {
		switch child := children.Node(); child.Kind {
		case unstable.KeyValue:
			d.index(child, p.key, offset, true)
		case unstable.String:
			d.places[at].items = append(d.places[at].items, spanOf(child, offset))
		}
	}
}

func (d *Document) find(key []string) *place {
	for i := range d.places {
		if slices.Equal(d.places[i].key, key) {
			return &d.places[i]
		}
	}
	return nil
}

func isUnder(key, table []string) bool {
	return len(key) >= len(table) && slices.Equal(key[:len(table)], table)
}

// Has reports whether the key is written.
func (d *Document) Has(key []string) bool { return d.find(key) != nil }

// Line returns the first line that writes the key or one below it. For a key
// that is not written, it is the line of the nearest one above.
func (d *Document) Line(key []string) int {
	for ; len(key) > 0; key = key[:len(key)-1] {
		for _, p := range d.places {
			if isUnder(p.key, key) {
				return d.lineOf(p)
			}
		}
	}
	return 1
}

// ItemLines returns the line of each string in a list, or of each header in a
// list of tables.
func (d *Document) ItemLines(key []string) []int {
	var items []span
	for _, p := range d.places {
		if slices.Equal(p.key, key) {
			items = append(items, p.items...)
			if p.isHeader {
				items = append(items, p.whole)
			}
		}
	}
	lines := make([]int, len(items))
	line := 1
	from := 0
	for i, item := range items {
		line += bytes.Count(d.text[from:item.start], []byte("\n"))
		lines[i] = line
		from = item.start
	}
	return lines
}

// ParseKey splits a dotted key, whose parts may be quoted.
func ParseKey(dotted string) ([]string, error) {
	d, err := Parse([]byte(dotted + " = 0"))
	if err != nil || len(d.places) != 1 {
		return nil, fmt.Errorf(`%q is not a key; write one such as sandbox.shell or pricing."gpt-5.5".input_per_mtok`, dotted)
	}
	return d.places[0].key, nil
}

// FormatKey writes a dotted key.
func FormatKey(key []string) string {
	parts := slices.Clone(key)
	for i, part := range parts {
		if part == "" || !spelling.IsPlain(part, "_-") {
			parts[i] = Format(part)
		}
	}
	return strings.Join(parts, ".")
}

// Format writes a string, number, boolean or list as TOML.
func Format(value any) string {
	var text strings.Builder
	// These kinds of value always encode.
	_ = toml.NewEncoder(&text).SetTablesInline(true).Encode(map[string]any{"v": value})
	return strings.TrimSpace(strings.TrimPrefix(text.String(), "v = "))
}
