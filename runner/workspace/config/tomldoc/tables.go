package tomldoc

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// AddTable returns the text with a struct added, at the end, to a list of tables.
func (d *Document) AddTable(key []string, table any) []byte {
	var body strings.Builder
	_ = toml.NewEncoder(&body).SetTablesInline(true).Encode(table) // A struct of texts and numbers always encodes.
	lines := append([]string{"[[" + FormatKey(key) + "]]"}, strings.Split(strings.TrimSpace(body.String()), "\n")...)
	if len(bytes.TrimSpace(d.text)) > 0 {
		lines = append([]string{""}, lines...)
	}
	return d.insertLines(len(d.text), lines...)
}

// RemoveTable returns the text without one of a list of tables, or nil if the
// list is not written with headers. Comments around the table stay.
func (d *Document) RemoveTable(key []string, index int) []byte {
	var gone span
	seen := -1
	for _, p := range d.places {
		if p.isHeader && slices.Equal(p.key, key) {
			seen++
			if seen == index {
				gone.start = d.lineStart(p.whole.start)
			}
		}
		if seen != index {
			continue
		}
		if p.isHeader && !isUnder(p.key, key) {
			break
		}
		gone.end = max(gone.end, d.lineEnd(p.whole.end))
	}
	if gone.end == 0 {
		return nil
	}
	if above := d.lineStart(max(gone.start-1, 0)); len(bytes.TrimSpace(d.text[above:gone.start])) == 0 {
		gone.start = above
	}
	return append([]byte{}, d.replace(gone, "")...) // Not nil, even if nothing is left.
}
