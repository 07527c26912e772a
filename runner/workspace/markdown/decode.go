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

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/streamio"
)

// Decode fills a struct from the frontmatter, by its fields' yaml tags, and
// passes over other keys, slips aside: files written for other agents have many.
//
// Keys match whatever their letter case, "-" and "_". A []string may be written
// as one text with commas, and a string need not be strict YAML. A string with
// the tag oneof:"a b" must be one of those words, in any letter case. The
// tag also:"key" gives a field a second key.
func (f *File) Decode(into any) error { return f.decode(unknownSlip, into) }

// DecodeRestricted is [File.Decode] for files that bound a turn. It also refuses an
// unknown key that looks like a restriction.
func (f *File) DecodeRestricted(into any) error { return f.decode(unknownRestriction, into) }

// DecodeStrict is [File.Decode] for files in which a misspelt key must not go unseen.
// The keys may be spread over several structs.
func (f *File) DecodeStrict(into ...any) error { return f.decode(spelling.UnknownKey, into...) }

// decode asks unknown about each key that the struct lacks, and passes over it on nil.
func (f *File) decode(unknown func(key string, known []string) error, into ...any) error {
	if len(f.fields) == 0 {
		return nil
	}
	var members []member
	for _, target := range into {
		members = append(members, membersOf(reflect.ValueOf(target).Elem())...)
	}
	var known []string
	for _, m := range members {
		known = append(known, m.key)
	}
	setBy := make([]string, len(members))
	for _, field := range f.fields {
		name := Key(field.key)
		i := slices.IndexFunc(members, func(m member) bool { return Key(m.key) == name || m.also != "" && Key(m.also) == name })
		if i < 0 {
			if err := unknown(field.key, known); err != nil {
				return &Error{f.Label, field.line, err}
			}
			continue
		}
		if setBy[i] != "" {
			return &Error{f.Label, field.line, fmt.Errorf("%s and %s mean the same; keep one", setBy[i], field.key)}
		}
		setBy[i] = field.key
		value := members[i].value
		err := store(strings.ReplaceAll(field.value, "\u00a0", " "), value)
		if words := strings.Fields(members[i].tag.Get("oneof")); err == nil && len(words) > 0 && value.String() != "" {
			value.SetString(strings.ToLower(value.String()))
			if !slices.Contains(words, value.String()) {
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
	key, also string
	tag       reflect.StructTag
	value     reflect.Value
}

func membersOf(target reflect.Value) []member {
	members := make([]member, 0, target.NumField())
	for field, value := range target.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			members = append(members, member{key, field.Tag.Get("also"), field.Tag, value})
		} else if field.Anonymous && value.Kind() == reflect.Struct {
			members = append(members, membersOf(value)...)
		}
	}
	return members
}

// unknownSlip refuses a misspelt key. Short keys are too alike to tell a slip from
// another agent's key, except for the singular of a list: tool or path would leave
// out the bound that was meant.
func unknownSlip(key string, known []string) error {
	for _, name := range known {
		if Key(name) == Key(key)+"s" || len(key) >= 10 && spelling.IsSlip(key, name) {
			return spelling.UnknownKey(key, known)
		}
	}
	return nil
}

func unknownRestriction(key string, known []string) error {
	// Either kind of file takes both of these, as a first key or a second.
	for _, name := range slices.Concat(known, []string{"tools", "mode"}) {
		if streamio.LooksLikeRestriction(name) && spelling.IsSlip(Key(key), Key(name)) {
			return spelling.UnknownKey(key, []string{name})
		}
	}
	if streamio.LooksLikeRestriction(key) {
		return fmt.Errorf("%s cannot be applied in this kind of file, and to pass over it might allow more than you meant; remove it, or use one of %s", key, strings.Join(known, ", "))
	}
	return unknownSlip(key, known)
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
	if reflect.Indirect(into).Kind() == reflect.Bool || into.Type() == reflect.TypeFor[*bool]() {
		raw = " " + text(raw) // Other agents take "true" in quotes too.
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
	depth := 0
	start := 0
	blankUntil := 0
	for i, r := range list + "," {
		switch {
		case i == len(list) || (r == ',' && depth <= 0 && quote == 0):
			if item := text(list[start:i]); item != "" {
				items = append(items, item)
			}
			start = i + 1
			blankUntil = i + 1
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
