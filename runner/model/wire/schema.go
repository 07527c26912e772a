package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Schema is the schema of a tool's arguments in the form that all the APIs
// accept. It may allow more than the original, which the gate still enforces.
type Schema struct {
	JSON json.RawMessage
	// Properties names the arguments.
	Properties []string
}

type object = map[string]any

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
	flatten(root, root, 0)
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
	return value, json.Valid(written) && decoder.Decode(&value) == nil && value != nil
}

// flatten merges a top-level reference or union into schema, as Anthropic and
// OpenAI refuse them there.
func flatten(schema, root object, depth int) {
	const maxDepth = 8
	branches := map[string][]any{}
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		branches[key] = listOf(schema[key])
	}
	if ref, ok := schema["$ref"].(string); ok {
		branches["allOf"] = append(branches["allOf"], resolve(root, ref))
	}
	for _, key := range []string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"} {
		delete(schema, key)
	}
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		for _, branch := range branches[key] {
			if branch, ok := branch.(object); ok && depth < maxDepth {
				branch = maps.Clone(branch)
				branch["properties"] = maps.Clone(objectAt(branch, "properties"))
				flatten(branch, root, depth+1)
				merge(schema, branch, key == "allOf")
			}
		}
	}
}

// merge adds a branch's properties to schema. Where both have one, either will do.
func merge(schema, branch object, required bool) {
	properties := objectAt(schema, "properties")
	for name, added := range objectAt(branch, "properties") {
		if present, ok := properties[name]; ok && !reflect.DeepEqual(present, added) {
			added = object{"anyOf": []any{present, added}}
		}
		properties[name] = added
	}
	for _, name := range listOf(branch["required"]) {
		if _, ok := name.(string); ok && required && !slices.Contains(listOf(schema["required"]), name) {
			schema["required"] = append(slices.Clone(listOf(schema["required"])), name)
		}
	}
}

// resolve returns a copy of what a local reference points at, or nil.
func resolve(root object, ref string) any {
	var target any = root
	for key := range strings.SplitSeq(strings.TrimPrefix(ref, "#/"), "/") {
		parent, _ := target.(object)
		target = parent[key]
	}
	copied, _ := decodeObject(JSON(target))
	if copied == nil {
		return nil
	}
	return copied
}

// modernize rewrites, throughout a schema, the forms of older drafts that
// Anthropic refuses and the bare arrays that OpenAI does.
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
		schema["prefixItems"], schema["items"] = tuple, nil
	}
	if kind := schema["type"]; schema["items"] == nil && (kind == "array" || schema["prefixItems"] != nil || slices.Contains(listOf(kind), "array")) {
		schema["items"] = object{}
	}
	for key, child := range schema {
		var children []any
		switch key {
		case "properties", "patternProperties", "$defs", "definitions":
			named, _ := child.(object)
			children = slices.Collect(maps.Values(named))
		case "allOf", "anyOf", "oneOf", "prefixItems":
			children = listOf(child)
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
