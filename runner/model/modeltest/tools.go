package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

func (r *Request) checkTools(api API) error {
	seen := map[string]bool{}
	for _, tool := range r.Tools {
		if !isName(tool.Name, "") || seen[tool.Name] || api == Gemini && strings.ContainsAny(tool.Name[:1], "-0123456789") {
			return fmt.Errorf("the tool name %q is invalid or not unique", tool.Name)
		}
		seen[tool.Name] = true
		if err := checkSchema(api, tool.Schema); err != nil {
			return fmt.Errorf("invalid schema for the tool %s: %w", tool.Name, err)
		}
	}
	return nil
}

func checkSchema(api API, data json.RawMessage) error {
	var schema object
	if err := json.Unmarshal(data, &schema); err != nil || schema["type"] != "object" {
		return errors.New(`its type must be "object"`)
	}
	for _, key := range []string{"oneOf", "anyOf", "allOf"} {
		if schema[key] != nil && api != Gemini {
			return fmt.Errorf("%s is not supported at the top level", key)
		}
	}
	properties, ok := schema["properties"].(object)
	if !ok && (api == Chat || api == Responses) {
		return errors.New("object schema missing properties")
	}
	for name := range properties {
		if api == Anthropic && !isName(name, ".") {
			return fmt.Errorf("the property key %q is invalid", name)
		}
	}
	return checkKeywords(api, schema)
}

func checkKeywords(api API, value any) error {
	schema, _ := value.(object)
	_, tuple := schema["items"].([]any)
	_, oldBound := schema["exclusiveMinimum"].(bool)
	_, oldRequired := schema["required"].(bool)
	ref, _ := schema["$ref"].(string)
	switch {
	case tuple || oldBound || oldRequired:
		return errors.New("it must match JSON Schema draft 2020-12")
	case schema["type"] == "array" && schema["items"] == nil && api != Anthropic:
		return errors.New("array schema missing items")
	case ref != "" && ref[0] != '#':
		return errors.New("a reference must be local")
	}
	properties, _ := schema["properties"].(object)
	children, _ := schema["anyOf"].([]any)
	for _, child := range slices.AppendSeq(children, maps.Values(properties)) {
		if _, bare := child.(bool); bare && api == Chat {
			return errors.New("cannot unmarshal bool into a tool's property, as Ollama says")
		}
		if err := checkKeywords(api, child); err != nil {
			return err
		}
	}
	if schema["items"] != nil {
		return checkKeywords(api, schema["items"])
	}
	return nil
}
