package markdown

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/blitz-runner/blitz/runner/spelling"
)

// Decode fills a struct from the frontmatter, by its fields' yaml tags, and
// passes over other keys, slips aside: files written for other agents have many.
//
// Keys match whatever their letter case, "-" and "_". A []string may be written
// as one text with commas, and a string need not be strict YAML. A string with
// the tag oneof:"a b" must be one of those words, in any letter case.
func (f *File) Decode(into any) error { return f.decode(into, false) }

// DecodeStrict is [File.Decode] for files in which a misspelt key must not go unseen.
func (f *File) DecodeStrict(into any) error { return f.decode(into, true) }

func (f *File) decode(into any, strict bool) error {
	if len(f.fields) == 0 {
		return nil
	}
	target := reflect.ValueOf(into).Elem()
	members := membersOf(target)
	for _, field := range f.fields {
		name := Key(field.key)
		i := slices.IndexFunc(members, func(m member) bool { return m.normal == name })
		if i < 0 {
			if err := unknown(field.key, members, strict); err != nil {
				return &Error{f.Label, field.line, err}
			}
			continue
		}
		value := members[i].value
		err := store(strings.ReplaceAll(field.value, "\u00a0", " "), value)
		if words := strings.Fields(members[i].tag.Get("oneof")); err == nil && len(words) > 0 && value.String() != "" {
			if value.SetString(strings.ToLower(value.String())); !slices.Contains(words, value.String()) {
				err = fmt.Errorf("%q is not one of %s", value.String(), strings.Join(words, ", "))
			}
		}
		if err != nil {
			return &Error{f.Label, field.line, fmt.Errorf("%s: %w", field.key, err)}
		}
	}
	return nil
}

// A member is a struct's field that has a key.
type member struct {
	key, normal string
	tag         reflect.StructTag
	value       reflect.Value
}

func membersOf(target reflect.Value) []member {
	members := make([]member, 0, target.NumField())
	for field, value := range target.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			members = append(members, member{key, Key(key), field.Tag, value})
		} else if field.Anonymous && value.Kind() == reflect.Struct {
			members = append(members, membersOf(value)...)
		}
	}
	return members
}

// unknown returns nil for a key that may be passed over.
func unknown(key string, members []member, strict bool) error {
	// Short keys are too alike to tell a slip from another agent's key, except for
	// the singular of a list: tool or path would leave out the bound that was meant.
	if !strict && len(key) < 10 && !slices.ContainsFunc(members, func(m member) bool { return m.normal == Key(key)+"s" }) {
		return nil
	}
	var keys []string
	for _, m := range members {
		keys = append(keys, m.key)
	}
	if strict || slices.ContainsFunc(keys, func(known string) bool { return spelling.IsSlip(key, known) }) {
		return spelling.Unknown("key", key, keys)
	}
	return nil
}

func store(raw string, into reflect.Value) error {
	_, custom := into.Addr().Interface().(yaml.Unmarshaler)
	switch {
	case !custom && into.Kind() == reflect.String:
		into.SetString(text(raw))
		return nil
	case into.Type() == reflect.TypeFor[Commands]():
		items, err := commands(raw)
		into.Set(reflect.ValueOf(Commands(items)))
		return err
	case !custom && into.Type() == reflect.TypeFor[[]string]():
		items, err := list(raw)
		into.Set(reflect.ValueOf(items))
		return err
	}
	node, err := parse(raw)
	if err != nil {
		return err
	}
	err = node.Decode(into.Addr().Interface())
	if _, mistyped := errors.AsType[*yaml.TypeError](err); mistyped {
		return fmt.Errorf("%.60q is not %s", uncommented(raw), expected(into.Type()))
	}
	if kind := reflect.Indirect(into).Kind(); err == nil && !custom && node.Tag == "!!float" && kind >= reflect.Int && kind <= reflect.Uint64 {
		return fmt.Errorf("%s is not a whole number", node.Value)
	}
	return err
}

func expected(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return expected(t.Elem())
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number, such as 2 or 0.5"
	}
	return "of the form that this key takes"
}

func parse(raw string) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte("key: "+strings.ReplaceAll(raw, "\n\t", "\n  ")+"\n"), &document); err != nil {
		_, reason, _ := strings.Cut(err.Error(), ": ")
		if strings.HasPrefix(reason, "line ") {
			_, reason, _ = strings.Cut(reason, ": ")
		}
		return nil, fmt.Errorf("it is not YAML: %s", reason)
	}
	return document.Content[0].Content[1], nil
}

// text reads a value as YAML where that gives a text, and otherwise as it stands.
func text(raw string) string {
	plain := uncommented(raw)
	if plain == "" || !strings.ContainsRune(`"'|>`, rune(plain[0])) {
		return plain
	}
	if node, err := parse(raw); err == nil && node.Kind == yaml.ScalarNode {
		return strings.TrimSpace(node.Value)
	}
	return plain
}

// uncommented joins a value's lines, less their comments.
func uncommented(raw string) string {
	var parts []string
	for line := range strings.Lines(raw) {
		line, _, _ = strings.Cut(" "+strings.ReplaceAll(line, "\t", " "), " #")
		if line = strings.TrimSpace(line); line != "" {
			parts = append(parts, line)
		}
	}
	return strings.Join(parts, " ")
}

// list returns an empty list for [], and nil for no value.
func list(raw string) ([]string, error) {
	plain := uncommented(raw)
	if plain == "" {
		return nil, nil
	}
	items := []string{}
	if strings.HasPrefix(plain, "- ") {
		// Taken line by line, an item such as **/*.go needs no quotes.
		for line := range strings.Lines(raw) {
			if item, ok := strings.CutPrefix(strings.TrimSpace(line), "-"); ok {
				items = append(items, text(item))
			} else if uncommented(line) != "" {
				return nil, fmt.Errorf("%.60q is not an item; write each on one line that starts with -", strings.TrimSpace(line))
			}
		}
		return items, nil
	}
	if plain[0] != '[' {
		return SplitList(text(raw)), nil
	}
	if node, err := parse(raw); err == nil && strings.ContainsAny(raw, `"'`) && node.Decode(&items) == nil {
		return items, nil
	}
	inner, closed := strings.CutSuffix(plain[1:], "]")
	if !closed {
		return nil, errors.New("the list has no closing ]")
	}
	return append(items[:0], SplitList(inner)...), nil
}

// Commands are written as one shell command or as a list of them. A lone one is
// taken as it stands, with the commas, the ! or the [ that YAML would read.
type Commands []string

func commands(raw string) ([]string, error) {
	plain := uncommented(raw)
	isTest := strings.HasPrefix(plain, "[[ ") || strings.HasPrefix(plain, "[ ") && strings.Contains(plain, " ]") && !strings.Contains(plain, ",")
	if plain == "" || strings.HasPrefix(plain, "- ") || plain[0] == '[' && !isTest {
		return list(raw)
	}
	return []string{text(raw)}, nil
}

// SplitList cuts a text at the commas that are outside brackets and quotes.
func SplitList(list string) []string {
	var items []string
	var quote rune
	depth, start, blankUntil := 0, 0, 0
	for i, r := range list + "," {
		switch {
		case i == len(list) || (r == ',' && depth <= 0 && quote == 0):
			if item := text(list[start:i]); item != "" {
				items = append(items, item)
			}
			start, blankUntil = i+1, i+1
		case i == blankUntil && unicode.IsSpace(r):
			blankUntil += utf8.RuneLen(r)
		case r == quote:
			quote = 0
		case quote != 0:
		case (r == '"' || r == '\'') && i == blankUntil:
			quote = r
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r):
			depth--
		}
	}
	return items
}
