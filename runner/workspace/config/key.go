package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/config/tomldoc"
)

// ownTable may hold the keys that stand at the top of a file.
const ownTable = "blitz"

// A key is a place in [Settings]: a table, or something that takes a value.
type key struct {
	path []string
	typ  reflect.Type
	// tag is that of the nearest field, which a map's entries share.
	tag reflect.StructTag
	// declarations are the keys at the top that Settings has no field for.
	declarations []Declaration
}

func topKey(declarations []Declaration) key {
	return key{typ: reflect.TypeFor[Settings](), declarations: declarations}
}

func (k key) String() string { return tomldoc.FormatKey(k.path) }

func (k key) isTable() bool { return k.typ.Kind() == reflect.Struct || k.typ.Kind() == reflect.Map }

func (k key) isList() bool { return k.typ.Kind() == reflect.Slice }

// fields lists a table's declared keys.
func (k key) fields() []key {
	if k.typ.Kind() != reflect.Struct {
		return nil
	}
	keys := make([]key, 0, k.typ.NumField())
	for field := range k.typ.Fields() {
		if field.IsExported() {
			keys = append(keys, key{append(slices.Clip(k.path), field.Tag.Get("toml")), field.Type, field.Tag, k.declarations})
		}
	}
	if len(k.path) == 0 {
		for _, d := range k.declarations {
			keys = append(keys, key{[]string{d.Name}, reflect.TypeOf(d.Default), d.Tag, k.declarations})
		}
	}
	return keys
}

// declared lists every key below a table, but for those in maps.
func (k key) declared() []key {
	var keys []key
	for _, field := range k.fields() {
		keys = append(append(keys, field), field.declared()...)
	}
	return keys
}

func (k key) name() string { return k.path[len(k.path)-1] }

func (k key) child(name string) (key, error) {
	child := key{path: append(slices.Clip(k.path), name), declarations: k.declarations}
	switch {
	case len(k.path) == 0 && name == ownTable:
		return k, nil
	case !k.isTable():
		return key{}, fmt.Errorf("%s takes a value, and has no key %q", k, name)
	case k.typ.Kind() == reflect.Map:
		if names := strings.Fields(k.tag.Get("oneof")); len(names) > 0 && !slices.Contains(names, name) {
			return key{}, spelling.Unknown("table", child.String(), prefixed(k.String()+".", names))
		}
		child.typ = k.typ.Elem()
		child.tag = k.tag
		return child, nil
	}
	var names []string
	for _, field := range k.fields() {
		if field.name() == name {
			return field, nil
		}
		names = append(names, field.String())
	}
	// The commonest slip in TOML is a good key under the wrong header.
	for _, other := range topKey(k.declarations).declared() {
		if other.name() == name {
			return key{}, fmt.Errorf("unknown key %q; did you mean %q? A key belongs to the last [header] above it", child.String(), other.String())
		}
	}
	return key{}, spelling.Unknown("key", child.String(), names)
}

func prefixed(prefix string, names []string) []string {
	for i := range names {
		names[i] = prefix + names[i]
	}
	return names
}

func (o Options) lookup(dotted string) (key, error) {
	path, err := tomldoc.ParseKey(dotted)
	k := topKey(o.Declared)
	for i := 0; err == nil && i < len(path); i++ {
		k, err = k.child(path[i])
	}
	return k, err
}

// update calls change on what lies at a path in a table, making maps on the way.
func update(table reflect.Value, path []string, change func(reflect.Value)) {
	switch {
	case len(path) == 0:
		change(table)
	case table.Kind() == reflect.Map:
		name := reflect.ValueOf(path[0])
		entry := reflect.New(table.Type().Elem()).Elem()
		if table.IsNil() {
			table.Set(reflect.MakeMap(table.Type()))
		} else if old := table.MapIndex(name); old.IsValid() {
			entry.Set(old)
		}
		update(entry, path[1:], change)
		table.SetMapIndex(name, entry)
	default:
		for field, value := range table.Fields() {
			if field.Tag.Get("toml") == path[0] {
				update(value, path[1:], change)
			}
		}
	}
}

// update calls change on the key's value in some settings.
func (k key) update(settings *Settings, change func(reflect.Value)) {
	if declared, ok := settings.declared[k.path[0]]; ok {
		update(reflect.ValueOf(declared).Elem(), k.path[1:], change)
	} else {
		update(reflect.ValueOf(settings).Elem(), k.path, change)
	}
}

// in returns the key's value in some settings.
func (k key) in(settings Settings) (value reflect.Value) {
	k.update(&settings, func(v reflect.Value) { value = v })
	return value
}
