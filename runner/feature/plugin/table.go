package plugin

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/config/tomldoc"
)

// maxTOMLBytes bounds each of a plugin's TOML files, and a marketplace.
const maxTOMLBytes = 1 << 20

func readSmall(name string) ([]byte, error) {
	text, err := plainfile.Read(name, maxTOMLBytes)
	if _, refused := errors.AsType[plainfile.Refusal](err); refused {
		return nil, fmt.Errorf("%s must be a plain file of at most 1 MiB", filepath.Base(name))
	}
	return text, err
}

// A table is a part of a plugin.toml or a marketplace.toml.
type table struct {
	file string
	// values has its keys in lower case.
	values map[string]any
	line   func(key string) int
}

func parseTable(file string, text []byte) (*document, error) {
	parsed, err := tomldoc.Parse(text)
	if failure, ok := errors.AsType[*tomldoc.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: %s", file, failure.Line, failure.Reason)
	} else if err != nil {
		return nil, err
	}
	line := func(key string) int { return max(parsed.Line([]string{key}), 1) }
	return &document{newTable(file, parsed.Tree, line), parsed}, nil
}

// A document is the table at the top of a file.
type document struct {
	table
	parsed *tomldoc.Document
}

// tables returns the items of [[key]].
func (d *document) tables(key string) ([]table, error) {
	items, isList := d.values[key].([]any)
	lines := d.parsed.ItemLines([]string{key})
	tables := make([]table, len(items))
	for i, item := range items {
		values, isTable := item.(map[string]any)
		isList = isList && isTable
		tables[i] = newTable(d.file, values, func(string) int {
			if len(lines) == len(items) {
				return lines[i]
			}
			return d.line(key)
		})
	}
	if !isList && d.values[key] != nil {
		return nil, d.at(key, fmt.Errorf("start each of them with the line [[%s]]", key))
	}
	return tables, nil
}

func newTable(file string, written map[string]any, line func(string) int) table {
	values := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		values[strings.ToLower(key)] = written[key]
	}
	return table{file, values, line}
}

// read fills in the texts; nil stands for a key that is no text. Other keys,
// such as a licence, are passed over unless they look like a slip.
func (t table) read(texts map[string]*string) error {
	known := slices.Sorted(maps.Keys(texts))
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		target, isKnown := texts[key]
		text, isText := t.values[key].(string)
		switch {
		case !isKnown && spelling.IsSlip(key, spelling.Nearest(key, known)):
			return t.at(key, spelling.Unknown("key", key, known))
		case target != nil && !isText:
			return t.at(key, fmt.Errorf("write the %s in quotes", key))
		case target != nil:
			*target = strings.TrimSpace(text)
		}
	}
	return nil
}

// at places an error, if there is one, at a key.
func (t table) at(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %w", t.file, t.line(key), err)
}
