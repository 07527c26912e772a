package tomldoc

import (
	"bytes"
	"slices"
	"strings"
)

// Set returns the text with the key given a value, which is written as TOML.
func (d *Document) Set(key []string, value string) []byte {
	if p := d.find(key); p != nil && !p.isHeader {
		return d.replace(p.value, value)
	}
	table := key[:len(key)-1]
	// A table must be continued where, and in the form that, it was begun.
	for _, p := range slices.Backward(d.places) {
		switch {
		case !p.isHeader && isUnder(table, p.key) && d.text[p.value.start] == '{':
			entry := " " + FormatKey(key[len(p.key):]) + " = " + value
			if len(bytes.TrimSpace(d.text[p.value.start+1:p.value.end-1])) > 0 {
				entry += ","
			}
			return d.replace(span{p.value.start + 1, p.value.start + 1}, entry)
		case !p.inline && p.table <= len(table) && isUnder(p.key, table) && (p.isHeader || len(p.key) > len(table)):
			return d.insertLines(d.lineEnd(p.whole.end), FormatKey(key[p.table:])+" = "+value)
		}
	}
	entry := FormatKey(key[len(table):]) + " = " + value
	switch {
	case len(table) == 0 && len(d.places) > 0:
		return d.insertLines(d.blockStart(d.places[0].whole.start), entry, "")
	case len(table) == 0:
		return d.insertLines(len(d.text), entry)
	case len(d.text) == 0:
		return d.insertLines(0, "["+FormatKey(table)+"]", entry)
	}
	return d.insertLines(len(d.text), "", "["+FormatKey(table)+"]", entry)
}

// AddItem returns the text with a string added to the key's list.
func (d *Document) AddItem(key []string, item string) []byte {
	p := d.find(key)
	if p == nil || p.isHeader {
		return d.Set(key, Format([]string{item}))
	}
	entry := Format(item)
	if d.text[p.value.start] != '[' {
		return d.replace(p.value, "["+string(d.text[p.value.start:p.value.end])+", "+entry+"]")
	}
	if len(p.items) == 0 {
		return d.replace(span{p.value.start + 1, p.value.start + 1}, entry)
	}
	first := p.items[0]
	last := p.items[len(p.items)-1]
	if start := d.lineStart(first.start); start > p.value.start {
		// At the top it needs no comma before it, and parts no item from its comment.
		return d.insertLines(d.blockStart(first.start), string(d.text[start:first.start])+entry+",")
	}
	return d.replace(span{last.end, last.end}, ", "+entry)
}

// ReplaceItem returns the text with a string of the key's list changed, or
// taken out if item is empty. A string in the list's place counts as its one item.
func (d *Document) ReplaceItem(key []string, index int, item string) []byte {
	p := d.find(key)
	switch {
	case len(p.items) == 0 && item == "":
		return d.replace(p.value, "[]")
	case len(p.items) == 0:
		return d.replace(p.value, Format(item))
	case item != "":
		return d.replace(p.items[index], Format(item))
	}
	gone := p.items[index]
	rest := bytes.TrimLeft(d.text[gone.end:], " \t\r\n")
	if rest[0] == ',' {
		gone.end = len(d.text) - len(bytes.TrimLeft(rest[1:], " \t"))
	}
	line := span{d.lineStart(gone.start), d.lineEnd(gone.end)}
	if len(bytes.TrimSpace(slices.Concat(d.text[line.start:gone.start], d.text[gone.end:line.end]))) == 0 {
		gone = line
	} else if before := bytes.TrimRight(d.text[:gone.start], " \t"); d.text[gone.end] == ']' && before[len(before)-1] == ',' {
		gone.start = len(before) - 1
	}
	return d.replace(gone, "")
}

func (d *Document) replace(old span, text string) []byte {
	return slices.Concat(d.text[:old.start], []byte(text), d.text[old.end:])
}

// insertLines adds whole lines, with the line ending that the file uses.
func (d *Document) insertLines(at int, lines ...string) []byte {
	newline := "\n"
	if bytes.Contains(d.text, []byte("\r\n")) {
		newline = "\r\n"
	}
	text := strings.Join(lines, newline) + newline
	if at != d.lineStart(at) {
		text = newline + text
	}
	return d.replace(span{at, at}, text)
}

func (d *Document) lineStart(at int) int {
	start := bytes.LastIndexByte(d.text[:at], '\n') + 1
	if start == 0 && bytes.HasPrefix(d.text, []byte(bom)) {
		return len(bom)
	}
	return start
}

// lineEnd is just past the line's ending.
func (d *Document) lineEnd(at int) int {
	if i := bytes.IndexByte(d.text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(d.text)
}

// blockStart is the start of a line, or of the comments right above it.
func (d *Document) blockStart(at int) int {
	start := d.lineStart(at)
	for start > d.lineStart(0) {
		above := d.lineStart(start - 1)
		if !bytes.HasPrefix(bytes.TrimSpace(d.text[above:start]), []byte("#")) {
			break
		}
		start = above
	}
	return start
}
