package workflow

import (
	"encoding/json" // Its decoder leaves raw values as they were written.
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// A reference names a value: args, args.N, or steps.ID.FIELD.
type reference struct {
	// step is nil for the arguments, of which position 0 is all.
	step     *Step
	position int
	field    string
	// path leads into the field json.
	path []string
}

// values are what references stand for in one run.
type values struct {
	args  string
	words []string
	steps map[string]transcript.Step
}

func looksLikeReference(text string) bool {
	first, _, _ := strings.Cut(text, ".")
	return first == "args" || first == "steps"
}

func parseReference(text string, earlier []*Step) (*reference, error) {
	r := &reference{}
	parts := strings.Split(text, ".")
	switch {
	case text == "args":
		return r, nil
	case parts[0] == "args" && len(parts) == 2 && len(parts[1]) == 1 && parts[1] >= "1" && parts[1] <= "9":
		r.position = int(parts[1][0] - '0')
		return r, nil
	case parts[0] != "steps" || len(parts) < 3 || slices.ContainsFunc(parts, func(part string) bool { return part == "" || !isWord(part, "-_") }):
		return nil, fmt.Errorf("%.80q is not a value; there are args, args.1 to args.9, and steps.ID.output, .status, .exit_code and .json", text)
	}
	r.step = findStep(earlier, parts[1])
	r.field = parts[2]
	r.path = parts[3:]
	fields := []string{"output", "status", "exit_code", "json"}
	switch {
	case r.step == nil:
		return nil, fmt.Errorf("%s: no step above this one has the id %s; a step can use only earlier ones", text, parts[1])
	case !slices.Contains(fields, r.field):
		return nil, spelling.Unknown("field", r.field, fields)
	case r.field != "json" && len(r.path) > 0:
		return nil, fmt.Errorf("%s: only json has parts", text)
	case r.field == "exit_code" && r.step.Command == "":
		return nil, fmt.Errorf("%s: a prompt has no exit code; use its status", text)
	case r.field == "json" && r.step.schema == nil:
		return nil, fmt.Errorf("%s: give the step %s a schema, or use its output", text, r.step.ID)
	}
	return r, checkPath(r.step.schema, r.path)
}

// checkPath finds a misspelt property, which would only ever be empty. It
// follows a schema for as long as that plainly lists its properties.
func checkPath(schema json.RawMessage, path []string) error {
	for _, name := range path {
		var plain struct {
			Properties               map[string]json.RawMessage
			Items                    json.RawMessage
			AllOf, AnyOf, OneOf      json.RawMessage
			AdditionalProperties, If json.RawMessage
		}
		_ = json.Unmarshal(schema, &plain) // What is not a schema is refused when it is compiled.
		open := len(plain.AllOf)+len(plain.AnyOf)+len(plain.OneOf)+len(plain.If) > 0 || plain.AdditionalProperties != nil && string(plain.AdditionalProperties) != "false"
		if plain.Properties == nil {
			schema = plain.Items
		} else if schema = plain.Properties[name]; schema == nil && !open {
			return spelling.Unknown("property", name, slices.Sorted(maps.Keys(plain.Properties)))
		}
	}
	return nil
}

// whole fails for a value that has lost its middle.
func (r *reference) whole(v *values) error {
	if r.field == "output" && v.steps[r.step.ID].Cut {
		return fmt.Errorf("the output of step %s was too long, and was cut; have it write to a file, and read that", r.step.ID)
	}
	return nil
}

// in returns the value as text. What is absent is empty.
func (r *reference) in(v *values) string {
	if r.step == nil {
		if r.position == 0 {
			return v.args
		}
		if r.position <= len(v.words) {
			return v.words[r.position-1]
		}
		return ""
	}
	switch ended := v.steps[r.step.ID]; r.field {
	case "output":
		return ended.Output
	case "status":
		return string(ended.Status)
	case "exit_code":
		if ended.ExitCode == nil {
			return ""
		}
		return strconv.Itoa(*ended.ExitCode)
	default:
		return pick(ended.JSON, r.path)
	}
}

// pick returns a part of a JSON value: a string as its text, and others as JSON.
func pick(value json.RawMessage, path []string) string {
	for _, name := range path {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if index, err := strconv.Atoi(name); err == nil && json.Unmarshal(value, &list) == nil && index >= 0 && index < len(list) {
			value = list[index]
			continue
		}
		_ = json.Unmarshal(value, &object) // What is no object has no parts.
		value = object[name]
	}
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}
