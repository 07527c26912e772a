package mend

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// A server that compiles schemas to a grammar fails on one tool's pattern or
// length, and seldom says which tool. Leaving keywords out is safe, because the
// gate checks arguments against the whole schema.
const (
	basicKeywords  = "type description properties required items enum"
	commonKeywords = basicKeywords + " title default const minimum maximum additionalProperties anyOf oneOf allOf $ref $defs definitions"
)

// keepKeywords takes all other keywords out of the tools' schemas, in any API's request.
func keepKeywords(keywords string) func(object) {
	kept := strings.Fields(keywords)
	var simplify func(object)
	simplify = func(tool object) {
		for _, key := range []string{"parameters", "input_schema", "parametersJsonSchema"} {
			if schema, ok := tool[key]; ok {
				tool[key] = reduce(schema, kept)
			}
		}
		if function := decode[object](tool["function"]); function != nil {
			simplify(function)
			tool["function"] = encode(function)
		}
		tool.each("functionDeclarations", simplify)
	}
	return func(request object) { request.each("tools", simplify) }
}

// reduce returns a schema with only the kept keywords. One that has no others
// keeps its order of properties.
func reduce(written json.RawMessage, kept []string) json.RawMessage {
	schema := decode[object](written)
	if schema == nil {
		return written
	}
	for keyword, value := range schema {
		switch {
		case !slices.Contains(kept, keyword):
			delete(schema, keyword)
		case keyword == "items" || keyword == "additionalProperties":
			schema[keyword] = reduce(value, kept)
		case keyword == "properties" || keyword == "$defs" || keyword == "definitions":
			named := decode[object](value)
			for name, child := range named {
				named[name] = reduce(child, kept)
			}
			schema[keyword] = encode(named)
		case strings.HasSuffix(keyword, "Of"):
			branches := decode[[]json.RawMessage](value)
			for i, branch := range branches {
				branches[i] = reduce(branch, kept)
			}
			schema[keyword] = encode(branches)
		}
	}
	if bytes.Equal(canonical(schema), canonical(written)) {
		return written
	}
	return encode(schema)
}
