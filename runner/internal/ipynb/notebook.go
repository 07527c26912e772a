// Package ipynb reads and edits Jupyter notebooks, in nbformat 4.
//
// An edit rewrites one cell, in the file's own indentation and line endings,
// and leaves every other byte as it was.
package ipynb

import (
	"bytes"
	"encoding/json" // Its decoder tells where each value lies, which goccy's does not.
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Empty is a notebook with no cells, as Jupyter would save it.
const Empty = "{\n \"cells\": [],\n \"metadata\": {},\n \"nbformat\": 4,\n \"nbformat_minor\": 5\n}\n"

// A Notebook is a file and where its cells lie.
type Notebook struct {
	data  []byte
	list  value
	cells []value
	// hasIDs says that the format's version gives each cell an id.
	hasIDs   bool
	language string
	// newline is "" in a file that is all on one line. unit is one level of indentation.
	newline, unit string
}

// A value is a piece of JSON, with its key if it has one and its offset in the file.
type value struct {
	key   string
	raw   []byte
	start int
}

func (v value) end() int { return v.start + len(v.raw) }

// children lists an object's members or an array's items.
func (v value) children() (children []value, err error) {
	decoder := json.NewDecoder(bytes.NewReader(v.raw))
	opening, err := decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		if opening == json.Delim('{') {
			key, err = decoder.Token()
		}
		var raw json.RawMessage
		if err == nil {
			err = decoder.Decode(&raw)
		}
		name, _ := key.(string)
		children = append(children, value{name, raw, v.start + int(decoder.InputOffset()) - len(raw)})
	}
	if err == nil {
		_, err = decoder.Token()
	}
	return children, err
}

func member(members []value, key string) value {
	if i := slices.IndexFunc(members, func(v value) bool { return v.key == key }); i >= 0 {
		return members[i]
	}
	return value{}
}

// Parse finds the cells. Its errors are worded to follow the file's name.
func Parse(data []byte) (*Notebook, error) {
	body := bytes.TrimPrefix(data, []byte("\ufeff"))
	members, err := value{raw: body, start: len(data) - len(body)}.children()
	if err != nil {
		return nil, fmt.Errorf("is not valid JSON (%w); repair it with edit_file", err)
	}
	n := &Notebook{data: data, list: member(members, "cells")}
	if string(member(members, "nbformat").raw) != "4" || !bytes.HasPrefix(n.list.raw, []byte("[")) {
		return nil, errors.New("is not a notebook of nbformat 4; convert an older one with jupyter nbconvert --to notebook")
	}
	n.cells, _ = n.list.children() // It was read as part of the whole.
	if slices.ContainsFunc(n.cells, func(cell value) bool { return cell.raw[0] != '{' }) {
		return nil, errors.New("has a cell that is not an object; repair it with edit_file")
	}
	var minor int
	var metadata struct {
		Kernel struct {
			Language string `json:"language"`
		} `json:"kernelspec"`
	}
	// A notebook can be edited without either.
	_, _ = json.Unmarshal(member(members, "nbformat_minor").raw, &minor), json.Unmarshal(member(members, "metadata").raw, &metadata)
	n.hasIDs = minor >= 5
	n.language = metadata.Kernel.Language

	gap := string(body[bytes.IndexByte(body, '{')+1 : bytes.IndexByte(body, '"')])
	if last := strings.LastIndexByte(gap, '\n'); last >= 0 {
		n.newline = "\n"
		n.unit = gap[last+1:]
		if strings.HasSuffix(gap[:last], "\r") {
			n.newline = "\r\n"
		}
	}
	return n, nil
}

// Len is the number of cells.
func (n *Notebook) Len() int { return len(n.cells) }

// text is a string that the format lets be a list of its lines.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var lines []string
	err := json.Unmarshal(data, &lines)
	*t = text(strings.Join(lines, ""))
	return err
}
