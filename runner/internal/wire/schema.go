package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// Schema is the schema of a tool's arguments in the form that all the APIs
// accept. It may allow more than the original, which the gate still enforces.
type Schema struct {
	JSON json.RawMessage
	// Properties names the arguments.
	Properties []string
}

type object = map[string]any

const maxBranches = 256

// portable returns a schema that is a plain object at the top and uses only the
// current draft's keywords. One that already is keeps its order of properties,
// which is the order in which models write them.
func portable(written []byte) (Schema, error) {
	if len(written) == 0 {
		written = []byte("{}")
	}
	original, ok := decodeObject(written)
	if !ok {
		return Schema{}, errors.New("its schema is not a JSON object")
	}
	root, _ := decodeObject(written)
	if err := flatten(root, original); err != nil {
		return Schema{}, err
	}
	if kind, ok := root["type"]; ok && kind != "object" && !slices.Contains(listOf(kind), "object") {
		return Schema{}, errors.New("its arguments are not an object")
	}
	root["type"] = "object"
	properties := objectAt(root, "properties")
	if err := modernize(root); err != nil {
		return Schema{}, err
	}
	if !reflect.DeepEqual(root, original) {
		written = JSON(root)
	}
	return Schema{written, slices.Sorted(maps.Keys(properties))}, nil
}

// decodeObject uses the standard package, which refuses all invalid JSON.
func decodeObject(written []byte) (value object, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(written))
	decoder.UseNumber()
	ok = utf8.Valid(written) && json.Valid(written) && decoder.Decode(&value) == nil
	return value, ok && value != nil
}

// A branch is a schema that applies to the arguments as a whole: always, or as
// one of several choices.
type branch struct {
	schema any
	always bool
}

// flatten merges top-level references and unions into root, as Anthropic and
// OpenAI refuse them there. It reads them from source, which is root's twin.
func flatten(root, source object) error {
	branches := []branch{{source, true}}
	for i := 0; i < len(branches); i++ {
		if len(branches) > maxBranches {
			return errors.New("its schema has more than 256 top-level branches")
		}
		schema, _ := branches[i].schema.(object)
		always := branches[i].always
		if ref, ok := schema["$ref"].(string); ok {
			target := resolve(source, ref)
			if target == nil {
				return errors.New("its schema refers to " + ref + ", which is not in it")
			}
			branches = append(branches, branch{target, always})
		}
		for _, key := range []string{"allOf", "anyOf", "oneOf"} {
			for _, child := range listOf(schema[key]) {
				branches = append(branches, branch{child, always && key == "allOf"})
			}
		}
		if i > 0 && schema != nil {
			copied, _ := decodeObject(JSON(schema))
			merge(root, copied, always)
		}
	}
	for _, key := range []string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"} {
		delete(root, key)
	}
	return nil
}

// merge adds a branch's properties to schema. Where both have one, either will do.
func merge(schema, from object, required bool) {
	properties := objectAt(schema, "properties")
	for name, added := range objectAt(from, "properties") {
		if present, ok := properties[name]; ok && !reflect.DeepEqual(present, added) {
			added = object{"anyOf": []any{present, added}}
		}
		properties[name] = added
	}
	for _, name := range listOf(from["required"]) {
		if _, ok := name.(string); ok && required && !slices.Contains(listOf(schema["required"]), name) {
			schema["required"] = append(listOf(schema["required"]), name)
		}
	}
}

// resolve returns what a local reference points at, or nil.
func resolve(root object, ref string) any {
	var target any = root
	for key := range strings.SplitSeq(strings.TrimPrefix(ref, "#/"), "/") {
		parent, _ := target.(object)
		target = parent[key]
	}
	return target
}

// modernize rewrites, throughout a schema, the forms of older drafts that
// Anthropic refuses, the bare arrays that OpenAI does, and the true or false in
// place of a schema that Ollama does.
func modernize(value any) error {
	schema, _ := value.(object)
	if ref, ok := schema["$ref"].(string); ok && !strings.HasPrefix(ref, "#") {
		return errors.New("its schema refers to another document, " + ref)
	}
	delete(schema, "$schema")
	if _, ok := schema["required"].([]any); !ok {
		delete(schema, "required")
	}
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if on, ok := schema[exclusive].(bool); ok {
			delete(schema, exclusive)
			if on && schema[bound] != nil {
				schema[exclusive] = schema[bound]
				delete(schema, bound)
			}
		}
	}
	if tuple, ok := schema["items"].([]any); ok {
		schema["prefixItems"] = tuple
		schema["items"] = nil
	}
	if kind := schema["type"]; schema["items"] == nil && (kind == "array" || schema["prefixItems"] != nil || slices.Contains(listOf(kind), "array")) {
		schema["items"] = object{}
	}
	for key, child := range schema {
		var children []any
		switch key {
		case "properties", "patternProperties", "$defs", "definitions":
			named, _ := child.(object)
			for name := range named {
				named[name] = spelledOut(named[name])
			}
			children = slices.Collect(maps.Values(named))
		case "allOf", "anyOf", "oneOf", "prefixItems":
			children = listOf(child)
			for i := range children {
				children[i] = spelledOut(children[i])
			}
		case "items", "additionalProperties", "not", "if", "then", "else", "contains":
			children = []any{child}
		}
		for _, child := range children {
			if err := modernize(child); err != nil {
				return err
			}
		}
	}
	return nil
}

func spelledOut(schema any) any {
	switch schema {
	case true:
		return object{}
	case false:
		return object{"not": object{}}
	}
	return schema
}

func listOf(value any) []any {
	list, _ := value.([]any)
	return list
}

// objectAt returns the object under key, which it makes if there is none.
func objectAt(parent object, key string) object {
	child, ok := parent[key].(object)
	if !ok {
		child = object{}
		parent[key] = child
	}
	return child
}
