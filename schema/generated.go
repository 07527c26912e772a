package schema

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// adapt rewrites what schema generators mix in from other drafts and from OpenAPI,
// so that it means what they meant. It returns the draft of a document that names none.
func adapt(document any) *jsonschema.Draft {
	root, _ := document.(map[string]any)
	named, _ := root["$schema"].(string)
	oldTuples := false
	newTuples := false
	identified := map[string]map[string]any{}
	visitSchemas(document, func(part map[string]any) {
		emptyTuple(part)
		_, itemsIsList := part["items"].([]any)
		oldTuples = oldTuples || itemsIsList
		newTuples = newTuples || part["prefixItems"] != nil
		referToFirstCopy(part, identified)
		allowNull(part)
		regExpAsString(part)
		if !strings.Contains(named, "draft-04") {
			moveBound(part, "exclusiveMinimum", "minimum")
			moveBound(part, "exclusiveMaximum", "maximum")
		}
	})
	if oldTuples && !newTuples { // as TypeBox writes them
		return jsonschema.Draft2019
	}
	return jsonschema.Draft2020
}

// referToFirstCopy is for TypeBox, which repeats a named schema, with its $id,
// wherever it is used.
func referToFirstCopy(part map[string]any, identified map[string]map[string]any) {
	id, ok := part["$id"].(string)
	switch {
	case !ok:
	case identified[id] == nil:
		identified[id] = clone(part).(map[string]any) // Its own parts are yet to be rewritten.
	case reflect.DeepEqual(identified[id], part):
		clear(part)
		part["$ref"] = id
	}
}

func clone(value any) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = clone(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(value))
		for name, member := range value {
			members[name] = clone(member)
		}
		return members
	}
	return value
}

// emptyTuple is for TypeBox's empty list of items, which no draft allows.
func emptyTuple(part map[string]any) {
	if items, ok := part["items"].([]any); ok && len(items) == 0 {
		part["items"] = part["additionalItems"] != false
	}
}

// regExpAsString reads TypeBox's own type for a string that matches a pattern.
func regExpAsString(part map[string]any) {
	source, ok := part["source"].(string)
	if !ok || part["type"] != "RegExp" {
		return
	}
	flags, _ := part["flags"].(string)
	flags = strings.NewReplacer("d", "", "g", "", "u", "").Replace(flags) // These change no verdict.
	part["type"] = "string"
	part["pattern"] = "(?" + flags + ":" + source + ")"
}

// allowNull reads OpenAPI's nullable.
func allowNull(part map[string]any) {
	if name, ok := part["type"].(string); ok && name != "null" && part["nullable"] == true {
		part["type"] = []any{name, "null"}
	}
}

// moveBound reads draft 4's exclusive bounds, which are flags beside the number.
func moveBound(part map[string]any, flag, bound string) {
	exclusive, isFlag := part[flag].(bool)
	if !isFlag || part[bound] == nil {
		return
	}
	delete(part, flag)
	if exclusive {
		part[flag] = part[bound]
		delete(part, bound)
	}
}

// visitSchemas visits a schema and those within it, but not the data of a const or a default.
func visitSchemas(value any, visit func(map[string]any)) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			visitSchemas(item, visit)
		}
	}
	part, ok := value.(map[string]any)
	if !ok {
		return
	}
	visit(part)
	for _, keyword := range []string{"$defs", "definitions", "properties", "patternProperties", "dependentSchemas"} {
		named, _ := part[keyword].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(named)) {
			visitSchemas(named[name], visit)
		}
	}
	for _, keyword := range []string{
		"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
		"unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
	} {
		visitSchemas(part[keyword], visit)
	}
}
