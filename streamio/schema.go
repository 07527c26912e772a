package streamio

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns the JSON Schema of all lines. It is derived from the types of
// this package, so the two cannot drift apart. #/$defs/input and
// #/$defs/output describe one direction each.
func Schema() []byte {
	inputs := &jsonschema.Schema{}
	outputs := &jsonschema.Schema{}
	defs := map[string]*jsonschema.Schema{"input": inputs, "output": outputs}
	add := func(direction *jsonschema.Schema, line interface{ Kind() string }) {
		defs[line.Kind()] = lineSchema(line)
		direction.OneOf = append(direction.OneOf, &jsonschema.Schema{Ref: "#/$defs/" + line.Kind()})
	}
	for _, input := range newInputs() {
		add(inputs, input)
	}
	for _, event := range newEvents() {
		add(outputs, event)
	}
	defs["user"].Properties["message"] = &jsonschema.Schema{
		Type: "object", Required: []string{"content"},
		Description: "in place of text: content is a string, or a list of text, image and document blocks",
	}
	encoded, err := json.MarshalIndent(&jsonschema.Schema{
		Schema: "https://json-schema.org/draft/2020-12/schema",
		Title:  "A line that Blitz reads or writes",
		OneOf:  []*jsonschema.Schema{{Ref: "#/$defs/input"}, {Ref: "#/$defs/output"}},
		Defs:   defs,
	}, "", "  ")
	if err != nil {
		panic(err) // Only a mistake in this package's types can cause it.
	}
	return append(encoded, '\n')
}

func lineSchema(line interface{ Kind() string }) *jsonschema.Schema {
	text := func() *jsonschema.Schema { return &jsonschema.Schema{Type: "string"} }
	var statuses []any
	for _, status := range slices.Sorted(maps.Keys(exitCodes)) {
		statuses = append(statuses, status)
	}
	schema, err := jsonschema.ForType(reflect.TypeOf(line).Elem(), &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[Status]():          {Type: "string", Enum: statuses},
		reflect.TypeFor[Decision]():        {Type: "string", Enum: []any{Once, "allow", ForSession, Always, Deny}},
		reflect.TypeFor[Duration]():        {Types: []string{"string", "number"}},
		reflect.TypeFor[Strings]():         {Types: []string{"string", "array"}, Items: text()},
		reflect.TypeFor[Image](): {Types: []string{"string", "object"}, Properties: map[string]*jsonschema.Schema{
			"path": text(), "media_type": text(), "data": {Type: "string", ContentEncoding: "base64"},
		}},
	}})
	if err != nil {
		panic(err) // As above.
	}
	allowUnknownFields(schema)
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	schema.Properties["type"] = &jsonschema.Schema{Const: new(any(line.Kind()))}
	if !slices.Contains(schema.Required, "type") {
		schema.Required = append(schema.Required, "type")
	}
	return schema
}

// allowUnknownFields keeps today's schema true for the lines of later versions.
func allowUnknownFields(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	schema.AdditionalProperties = nil
	allowUnknownFields(schema.Items)
	for _, property := range schema.Properties {
		allowUnknownFields(property)
	}
}
