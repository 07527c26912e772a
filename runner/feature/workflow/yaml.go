package workflow

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"
	"go.yaml.in/yaml/v3"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// A document is a file's YAML, with what is needed to say where it is wrong.
type document struct {
	label string
	lines []string
	root  *yaml.Node
}

func readDocument(file *markdown.File) (*document, error) {
	d := &document{label: file.Label, lines: strings.Split(file.Text, "\n")}
	for i, line := range d.lines {
		d.lines[i] = quoteHelp(line)
	}
	decoder := yaml.NewDecoder(strings.NewReader(strings.Join(d.lines, "\n")))
	for {
		var node yaml.Node
		switch err := decoder.Decode(&node); {
		case errors.Is(err, io.EOF) && d.root == nil:
			return nil, &markdown.Error{File: d.label, Err: errors.New("it is empty; list its steps under steps:")}
		case errors.Is(err, io.EOF):
			return d, nil
		case err != nil:
			return nil, d.syntaxError(err)
		case node.Content[0].Tag == "!!null":
		case d.root != nil:
			return nil, d.errorAt(&node, errors.New("a second document starts here; take out the ---"))
		default:
			d.root = node.Content[0]
		}
	}
}

// quoteHelp lets the two lines that are only for people be less than strict YAML.
func quoteHelp(line string) string {
	key, value, _ := strings.Cut(line, ":")
	value, _, _ = strings.Cut(value, " # ")
	value = strings.TrimSpace(value)
	name := markdown.Key(key)
	if value == "" || strings.ContainsAny(value[:1], `"'|>`) || name != "argumenthint" && (name != "description" || !strings.Contains(value, ": ")) {
		return line
	}
	return key + ": " + strconv.Quote(value)
}

func (d *document) syntaxError(err error) error {
	located := &markdown.Error{File: d.label, Line: 1}
	reason := strings.TrimPrefix(err.Error(), "yaml: ")
	for i, line := range d.lines {
		if strings.Contains(line, ":\u00a0") || strings.HasPrefix(strings.TrimLeft(line, " -"), "\u00a0") {
			return &markdown.Error{File: d.label, Line: i + 1, Err: errors.New("it is not YAML, and this line has a no-break space; type a plain one")}
		}
	}
	if _, err := fmt.Sscanf(reason, "line %d:", &located.Line); err == nil {
		_, reason, _ = strings.Cut(reason, ": ")
	}
	located.Err = fmt.Errorf(`it is not YAML: %s; indent with spaces, and put a text that holds ": " or starts with a symbol on its own line, after a |`, reason)
	return located
}

// errorAt gives an error the line of a node, unless it has a line already.
func (d *document) errorAt(node *yaml.Node, err error) error {
	if _, located := errors.AsType[*markdown.Error](err); located || err == nil {
		return err
	}
	return &markdown.Error{File: d.label, Line: node.Line, Err: err}
}

// A reader takes the value of one key.
type reader func(*yaml.Node) error

// pairs calls each for the keys of a mapping, in order.
func (d *document) pairs(node *yaml.Node, each func(key, value *yaml.Node) error) error {
	if node.Kind != yaml.MappingNode {
		return d.errorAt(node, errors.New("lines of `key: value` are expected here"))
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if err := each(pair[0], pair[1]); err != nil {
			return d.errorAt(pair[0], err)
		}
	}
	return nil
}

// fields reads a mapping whose keys are all known, and returns the nodes of those that it has.
func (d *document) fields(node *yaml.Node, readers map[string]reader) (map[string]*yaml.Node, error) {
	seen := map[string]*yaml.Node{}
	names := slices.Sorted(maps.Keys(readers))
	return seen, d.pairs(node, func(key, value *yaml.Node) error {
		written := markdown.Key(key.Value)
		i := slices.IndexFunc(names, func(name string) bool { return markdown.Key(name) == written })
		if i < 0 {
			return spelling.Unknown("key", key.Value, names)
		}
		if seen[names[i]] != nil {
			return fmt.Errorf("%s is set twice; keep one, or start another step with a -", names[i])
		}
		seen[names[i]] = key
		err := readers[names[i]](value)
		if _, located := errors.AsType[*markdown.Error](err); located || err == nil {
			return err
		}
		return fmt.Errorf("%s: %w", names[i], err)
	})
}

// text reads a value as text, and refuses one of which YAML has dropped a part.
func (d *document) text(use func(string) error) reader {
	return func(node *yaml.Node) error {
		const remedy = "put it in quotes, or on its own line after a |"
		switch {
		case node.Kind != yaml.ScalarNode:
			return errors.New("a text is expected; " + remedy)
		case node.Anchor != "" || d.startsWith(node, '!'):
			return errors.New("YAML drops a ! or an & at the start of a text; " + remedy)
		case node.Style == 0 && len(node.LineComment) > 1 && node.LineComment[1] != ' ':
			return fmt.Errorf("YAML drops %.40q as a comment; %s", node.LineComment, remedy)
		case strings.TrimSpace(node.Value) == "":
			return errors.New("it is empty; give it a value, or take it out")
		}
		return use(strings.TrimSpace(node.Value))
	}
}

// startsWith looks at the file, since a node does not show a bare !.
func (d *document) startsWith(node *yaml.Node, symbol rune) bool {
	if node.Line > len(d.lines) {
		return false
	}
	column := 0
	for _, r := range d.lines[node.Line-1] {
		column++
		if column == node.Column {
			return r == symbol
		}
	}
	return false
}

func (d *document) into(field *string) reader {
	return d.text(func(text string) error {
		*field = text
		return nil
	})
}

// appendJSON writes a node as JSON, with its keys in their order.
func appendJSON(out []byte, node *yaml.Node) (_ []byte, err error) {
	switch node.Kind {
	case yaml.AliasNode:
		return nil, errors.New("aliases are not read; write the value out")
	case yaml.ScalarNode:
		if node.Tag == "!!null" {
			return append(out, "null"...), nil
		}
		if literal := strings.ToLower(node.Value); slices.Contains([]string{"!!int", "!!float", "!!bool"}, node.Tag) && json.Valid([]byte(literal)) {
			return append(out, literal...), nil
		}
		return appendString(out, node.Value), nil
	}
	brackets := "[]"
	isObject := node.Kind == yaml.MappingNode
	if isObject {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range node.Content {
		isKey := isObject && i%2 == 0
		if i > 0 && (isKey || !isObject) {
			out = append(out, ',')
		}
		if isKey {
			out = append(appendString(out, child.Value), ':')
		} else if out, err = appendJSON(out, child); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.MarshalWithOption(text, json.DisableHTMLEscape()) // Any text can be encoded.
	return append(out, quoted...)
}
