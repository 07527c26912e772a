// Package vocabulary has Claude Code's names for Blitz's tools, their arguments
// and the permission modes. Its clients and the hooks that were written for it
// match on these names, so both are given the same ones.
package vocabulary

import (
	"cmp"
	"maps"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/goccy/go-json"
)

// A Tool is one of Blitz's tools as another agent has it. The zero value stands
// for one that the agent lacks, and changes nothing.
type Tool struct {
	Name string
	// Args has the agent's names for the arguments, where they differ.
	Args map[string]string

	// reshape and restore convert what differs by more than its name.
	reshape, restore func(Arguments)
}

// Arguments are the fields of a call.
type Arguments map[string]json.RawMessage

// Parse reads a call's arguments. What is not an object has none.
func Parse(args []byte) Arguments {
	var parsed Arguments
	if json.Unmarshal(args, &parsed) != nil || parsed == nil {
		return Arguments{}
	}
	return parsed
}

// Fold is [Parse] for a built-in tool, which ignores the letter case of a name.
// Whoever judges a call must see what will run.
func Fold(args []byte) Arguments {
	folded := Arguments{}
	for name, value := range Parse(args) {
		folded[strings.ToLower(name)] = value
	}
	return folded
}

// Text returns an argument that is a string.
func (args Arguments) Text(name string) string { return valueOf[string](args, name) }

// Set gives an argument a value.
func (args Arguments) Set(name string, value any) { args[name] = encode(value) }

// JSON returns the arguments as an object.
func (args Arguments) JSON() json.RawMessage { return encode(args) }

// Equal reports whether both say the same, however they are spelt.
func (args Arguments) Equal(other Arguments) bool {
	var a, b any
	return cmp.Or(json.Unmarshal(args.JSON(), &a), json.Unmarshal(other.JSON(), &b)) == nil && reflect.DeepEqual(a, b)
}

func valueOf[T any](args Arguments, name string) (value T) {
	if raw := args[name]; raw != nil {
		_ = json.Unmarshal(raw, &value) // Anything else counts as absent.
	}
	return value
}

func encode(value any) json.RawMessage {
	raw, _ := json.MarshalWithOption(value, json.DisableHTMLEscape()) // It is plain data.
	return raw
}

// Input returns a call's arguments as the agent has them, with the path made
// absolute and clean, as those who check it expect.
func (t Tool) Input(args Arguments, workspace string) Arguments {
	input := make(Arguments, len(args))
	maps.Copy(input, args)
	if path := args.Text("path"); t.Name != "" && path != "" {
		if !filepath.IsAbs(path) {
			path = filepath.Join(workspace, path)
		}
		input.Set("path", filepath.Clean(path))
	}
	for ours, theirs := range t.Args {
		input.move(ours, theirs)
	}
	if t.reshape != nil {
		t.reshape(input)
	}
	return input
}

// Restore is the reverse of [Tool.Input].
func (t Tool) Restore(input Arguments) Arguments {
	args := maps.Clone(input)
	if t.restore != nil {
		t.restore(args)
	}
	for ours, theirs := range t.Args {
		args.move(theirs, ours)
	}
	return args
}

// move renames an argument. One that had the new name already goes: the tool
// would not read it, so it must not be shown in the real one's place.
func (args Arguments) move(from, to string) {
	value, has := args[from]
	delete(args, from)
	delete(args, to)
	if has {
		args[to] = value
	}
}
