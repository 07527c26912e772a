package adk

import (
	"fmt"
	"strings"

	"github.com/goccy/go-json"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/runner/model"
)

func specOf(declaration *genai.FunctionDeclaration) (model.ToolSpec, error) {
	schema, err := jsonSchema(declaration.ParametersJsonSchema, declaration.Parameters)
	if err != nil {
		return model.ToolSpec{}, fmt.Errorf("the schema of %s: %w", declaration.Name, err)
	}
	if schema == nil {
		schema = []byte(`{"type":"object","properties":{}}`)
	}
	return model.ToolSpec{Name: declaration.Name, Description: declaration.Description, Schema: schema}, nil
}

// jsonSchema returns whichever of ADK's two forms of a schema is set, or nil.
func jsonSchema(standard any, own *genai.Schema) ([]byte, error) {
	if standard != nil {
		return json.Marshal(standard)
	}
	if own == nil {
		return nil, nil
	}
	encoded, err := json.Marshal(own)
	if err != nil {
		return nil, err
	}
	schema := adkllm.Object(encoded)
	standardize(schema)
	return json.Marshal(schema)
}

// standardize rewrites a decoded genai.Schema, which has types in capitals and
// its own word for null, as JSON Schema.
func standardize(value any) {
	schema, ok := value.(map[string]any)
	if !ok {
		return
	}
	if name, ok := schema["type"].(string); ok {
		schema["type"] = strings.ToLower(name)
		if schema["nullable"] == true {
			schema["type"] = []any{schema["type"], "null"}
		}
	}
	delete(schema, "nullable")
	delete(schema, "propertyOrdering")
	standardize(schema["items"])
	properties, _ := schema["properties"].(map[string]any)
	for _, property := range properties {
		standardize(property)
	}
	choices, _ := schema["anyOf"].([]any)
	for _, choice := range choices {
		standardize(choice)
	}
}
