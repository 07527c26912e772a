package config

import (
	"reflect"
	"strings"
)

// A Declaration adds a table or a key to the top of the settings, from outside
// this package. It is read, shown, set and trusted like those of [Settings].
type Declaration struct {
	Name string
	// Default has its type, and its value where no file sets it. A table is a
	// struct whose fields have the tags of [Settings], or a map of such structs.
	// A list or a map starts empty.
	Default any
	// Tag has the tags of a key that is not a table.
	Tag reflect.StructTag
}

// Get returns the value of a [Declaration]. T must be the type of its Default.
func Get[T any](settings *Loaded, name string) (value T) {
	if stored, declared := settings.declared[name]; declared {
		value = *stored.(*T)
	}
	return value
}

// IsBuiltIn reports whether a dotted key starts with a key or a table of [Settings] itself.
func IsBuiltIn(dotted string) bool {
	first, _, _ := strings.Cut(dotted, ".")
	for field := range reflect.TypeFor[Settings]().Fields() {
		if field.Tag.Get("toml") == first {
			return true
		}
	}
	return false
}

// withDeclared adds the declarations' defaults to settings.
func withDeclared(settings Settings, declarations []Declaration) Settings {
	settings.declared = map[string]any{}
	for _, d := range declarations {
		value := reflect.New(reflect.TypeOf(d.Default))
		value.Elem().Set(reflect.ValueOf(d.Default))
		settings.declared[d.Name] = value.Interface()
	}
	return settings
}
