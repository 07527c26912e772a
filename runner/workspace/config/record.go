package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
)

// A record is an item of a list of tables, such as one [[hooks.pre_tool]]. It
// applies, and is trusted, as a whole. Its fields take the tags of [Settings].
type record interface {
	// settle checks the fields against each other, and notes where they were written.
	settle(key []string, source string) error
}

// assignRecord fills a struct from a table.
func assignRecord(target reflect.Value, raw any) error {
	entries, ok := raw.(map[string]any)
	if !ok {
		return errors.New("write a table: its name in [[double brackets]], with its keys on the lines below")
	}
	fields := map[string]reflect.StructField{}
	for field := range target.Type().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("toml"), ","); name != "-" {
			fields[name] = field
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		field, known := fields[name]
		if _, isTable := entries[name].(map[string]any); !known && isTable && len(entries) == 1 {
			return fmt.Errorf("this is a list, so its heading is in [[double brackets]] and does not end in .%s", name)
		} else if !known {
			return spelling.Unknown("key", name, slices.Sorted(maps.Keys(fields)))
		}
		if err := assignField(target.FieldByIndex(field.Index), field.Tag, entries[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// assignField keeps the spaces in a list's items, which may be a program's arguments.
func assignField(field reflect.Value, tag reflect.StructTag, raw any) error {
	switch field.Kind() {
	case reflect.Slice:
		items, isList := raw.([]any)
		if !isList {
			items = []any{raw}
		}
		for _, item := range items {
			text, ok := item.(string)
			if !ok {
				return errors.New(`write a list of texts in quotes, such as ["a", "b"]`)
			}
			field.Set(reflect.Append(field, reflect.ValueOf(text)))
		}
	case reflect.Map:
		entries, ok := raw.(map[string]any)
		texts := map[string]string{}
		for name, entry := range entries {
			text, isText := entry.(string)
			texts[name] = text
			ok = ok && isText
		}
		if !ok {
			return errors.New(`write a table of texts, such as { Name = "value" }`)
		}
		field.Set(reflect.ValueOf(texts))
	default:
		if err := assign(field, raw); err != nil {
			return err
		}
		return check(tag, field)
	}
	return nil
}

// shownRecord returns a copy without its credentials. In a table with the
// secret tag, a value that refers to a variable holds none.
func shownRecord(value reflect.Value) any {
	shown := reflect.New(value.Type()).Elem()
	shown.Set(value)
	for field, content := range shown.Fields() {
		if strings.HasPrefix(field.Tag.Get("check"), "url") {
			content.SetString(shownURL(content.String()))
		} else if texts, ok := content.Interface().(map[string]string); ok && field.Tag.Get("secret") != "" {
			texts = maps.Clone(texts)
			for name, text := range texts {
				if !strings.Contains(text, "$") {
					texts[name] = hidden
				}
			}
			content.Set(reflect.ValueOf(texts))
		}
	}
	return shown.Interface()
}

func shownURL(text string) string {
	address, err := url.Parse(text)
	if strings.HasPrefix(text, "${") && !strings.ContainsAny(text, "?@") {
		return text
	} else if err != nil {
		return hidden
	}
	if address.User != nil {
		address.User = url.User("hidden")
	}
	if address.RawQuery != "" {
		address.RawQuery = "hidden"
	}
	return address.String()
}

// ofProject reports whether a record's source is one of the project's files.
func ofProject(source string) bool {
	return strings.HasPrefix(source, projectFile+":") || strings.HasPrefix(source, LocalFile+":") || slices.Contains(ClaudeFiles(), source)
}

// parseBelow reads a file whose keys are those below one table of the settings.
func parseBelow(table, name string, text []byte) (all Settings, _ error) {
	document, err := parseDocument(name, text)
	if err != nil {
		return all, err
	}
	below, _ := topKey(nil).child(table)
	f := &file{name: name, document: document}
	if err := f.table(below, nil, document.Tree); err != nil {
		return all, err
	}
	for _, s := range f.settings {
		s.store(&all)
	}
	return all, nil
}
