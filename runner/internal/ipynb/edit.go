package ipynb

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

// Cells lie two levels deep: in the file's object, and in its list.
const cellDepth = 2

func (n *Notebook) check(number, last int) error {
	if number < 1 || number > last {
		return fmt.Errorf("has no cell %d: cells count from 1, and it has %d", number, len(n.cells))
	}
	return nil
}

// Replace returns the file with a cell's source, and its kind unless that is "",
// replaced. The outputs of the old source are dropped.
func (n *Notebook) Replace(number int, kind, source string) ([]byte, error) {
	if err := n.check(number, len(n.cells)); err != nil {
		return nil, err
	}
	cell := n.cells[number-1]
	members, _ := cell.children() // It was read as part of the whole.
	var oldKind, oldSource text
	_, _ = json.Unmarshal(member(members, "cell_type").raw, &oldKind), json.Unmarshal(member(members, "source").raw, &oldSource) // what is missing is replaced
	if kind = cmp.Or(kind, string(oldKind), "code"); kind == string(oldKind) && source == string(oldSource) {
		return nil, fmt.Errorf("has that in cell %d already", number)
	}
	return n.splice(cell.start, cell.end(), n.encode(members, kind, source)), nil
}

// Insert returns the file with a new cell, which gets the number.
func (n *Notebook) Insert(number int, kind, source string) ([]byte, error) {
	if err := n.check(number, len(n.cells)+1); err != nil {
		return nil, err
	}
	members := []value{{key: "metadata", raw: []byte("{}")}}
	if n.hasIDs {
		members = with(members, "id", quote(strings.ToLower(rand.Text()[:8])))
	}
	cell := n.encode(members, cmp.Or(kind, "code"), source)
	switch {
	case len(n.cells) == 0:
		return n.splice(n.list.start, n.list.end(), n.block("[", []string{cell}, "]", cellDepth-1)), nil
	case number == 1:
		return n.splice(n.cells[0].start, n.cells[0].start, cell+","+n.line(cellDepth)), nil
	}
	end := n.cells[number-2].end()
	return n.splice(end, end, ","+n.line(cellDepth)+cell), nil
}

// Delete returns the file without a cell.
func (n *Notebook) Delete(number int) ([]byte, error) {
	switch err := n.check(number, len(n.cells)); {
	case err != nil:
		return nil, err
	case len(n.cells) == 1:
		return n.splice(n.list.start, n.list.end(), "[]"), nil
	case number == 1:
		return n.splice(n.cells[0].start, n.cells[1].start, ""), nil
	}
	return n.splice(n.cells[number-2].end(), n.cells[number-1].end(), ""), nil
}

func (n *Notebook) splice(start, end int, text string) []byte {
	return slices.Concat(n.data[:start], []byte(text), n.data[end:])
}

// encode writes a cell with just the members that its kind may have.
func (n *Notebook) encode(members []value, kind, source string) string {
	var lines []string
	for line := range strings.Lines(source) {
		lines = append(lines, quote(line))
	}
	members = with(with(members, "cell_type", quote(kind)), "source", n.block("[", lines, "]", cellDepth+1))
	foreign := []string{"execution_count", "outputs"}
	if kind == "code" {
		members = with(with(members, "execution_count", "null"), "outputs", "[]")
		foreign = []string{"attachments"}
	}
	var pairs []string
	for _, m := range members {
		if !slices.Contains(foreign, m.key) {
			pairs = append(pairs, quote(m.key)+": "+string(m.raw))
		}
	}
	return n.block("{", pairs, "}", cellDepth)
}

// with sets a member. A new one goes where Jupyter, which sorts keys, would put it.
func with(members []value, key, raw string) []value {
	if i := slices.IndexFunc(members, func(v value) bool { return v.key == key }); i >= 0 {
		members[i].raw = []byte(raw)
		return members
	}
	i := slices.IndexFunc(members, func(v value) bool { return v.key > key })
	if i < 0 {
		i = len(members)
	}
	return slices.Insert(members, i, value{key: key, raw: []byte(raw)})
}

func (n *Notebook) line(depth int) string { return n.newline + strings.Repeat(n.unit, depth) }

func (n *Notebook) block(opening string, items []string, closing string, depth int) string {
	if len(items) == 0 {
		return opening + closing
	}
	return opening + n.line(depth+1) + strings.Join(items, ","+n.line(depth+1)) + n.line(depth) + closing
}

func quote(s string) string {
	quoted, _ := json.MarshalWithOption(s, json.DisableHTMLEscape()) // a string always encodes
	return string(quoted)
}
