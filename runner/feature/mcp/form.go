package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

const maxFields = 50

var errDeclined = errors.New("declined")

// A field is one property of a form, and one question.
type field struct {
	Type        string   `json:"type"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Default     any      `json:"default"`
	Enum        []string `json:"enum"`
	EnumNames   []string `json:"enumNames"`
	OneOf       []choice `json:"oneOf"`
	AnyOf       []choice `json:"anyOf"`
	Items       *field   `json:"items"`

	name     string
	required bool
	schema   []byte
	// mistake is what was wrong with the last answer.
	mistake error
}

type choice struct {
	Value string `json:"const"`
	Title string `json:"title"`
}

// fieldsOf lists a form's fields, the required ones first.
func fieldsOf(requested any) (fields []*field, _ error) {
	var form struct {
		Properties map[string]json.RawMessage `json:"properties"`
		Required   []string                   `json:"required"`
	}
	raw, _ := json.Marshal(requested) // It was JSON a moment ago.
	if err := json.Unmarshal(raw, &form); err != nil || len(form.Properties) > maxFields {
		return nil, fmt.Errorf("its form is not a list of at most %d fields", maxFields)
	}
	for _, name := range append(form.Required, slices.Sorted(maps.Keys(form.Properties))...) {
		f := &field{name: name, required: slices.Contains(form.Required, name), schema: form.Properties[name]}
		delete(form.Properties, name)
		if f.schema == nil {
			continue
		}
		if err := json.Unmarshal(f.schema, f); err != nil {
			return nil, fmt.Errorf("the field %.64q of its form cannot be asked", name)
		}
		fields = append(fields, f)
	}
	return fields, nil
}

func (f *field) choices() []choice {
	switch {
	case f.Items != nil:
		return f.Items.choices()
	case f.Type == "boolean":
		return []choice{{"true", "yes"}, {"false", "no"}}
	}
	choices := slices.Concat(f.OneOf, f.AnyOf)
	for i, value := range f.Enum {
		choices = append(choices, choice{Value: value})
		if i < len(f.EnumNames) {
			choices[len(choices)-1].Title = f.EnumNames[i]
		}
	}
	return choices
}

func (f *field) question(heading string, mask func(string) string) *streamio.Question {
	text := heading
	if f.name != "" {
		hint := `"decline" refuses`
		if f.Default != nil {
			hint = fmt.Sprintf("empty for %v; %s", f.Default, hint)
		} else if !f.required {
			hint = "may be empty; " + hint
		}
		about := strings.TrimSuffix(cmp.Or(f.Title, f.name)+": "+f.Description, ": ")
		text += "\n" + model.Excerpt(mask(fmt.Sprintf("%s (%s)", about, hint)), maxDescriptionBytes)
	}
	if f.mistake != nil {
		text += fmt.Sprintf("\nThe last answer did not fit: %v", f.mistake)
	}
	question := &streamio.Question{Question: mask(text), MultiSelect: f.Type == "array"}
	for _, c := range f.choices() {
		question.Options = append(question.Options, mask(cmp.Or(c.Title, c.Value)))
	}
	return question
}

// read turns an answer into the field's value, which is nil if it is left out.
func (f *field) read(answer []string) (value any, err error) {
	text := strings.TrimSpace(strings.Join(answer, ", "))
	switch {
	case strings.EqualFold(text, decline) && (f.name == "" || !slices.ContainsFunc(f.choices(), func(c choice) bool { return c.is(text) })):
		return nil, errDeclined
	case text == "" && f.required && f.Default == nil:
		return nil, errors.New("it is required")
	case text == "":
		return f.Default, nil
	case f.Type == "array":
		items := make([]any, len(answer))
		for i, item := range answer {
			if items[i], err = f.choose(strings.TrimSpace(item)); err != nil {
				return nil, err
			}
		}
		value = items
	case f.Type == "number" || f.Type == "integer":
		number, err := strconv.ParseFloat(text, 64)
		value = number
		if err != nil || math.IsNaN(number) || math.Abs(number) >= 1<<53 {
			return nil, errors.New("give a number of at most 15 digits")
		}
	default:
		if value, err = f.choose(text); err != nil {
			return nil, err
		}
		if f.Type == "boolean" {
			value = value == "true"
		}
	}
	// A schema that does not compile is left to the server.
	if compiled, err := schema.Compile(f.schema); f.schema != nil && err == nil {
		encoded, _ := json.Marshal(value) // It is text, a finite number, a boolean or a list of texts.
		return value, compiled.Validate(encoded)
	}
	return value, nil
}

func (c choice) is(text string) bool {
	return strings.EqualFold(text, c.Value) || strings.EqualFold(text, c.Title)
}

func (f *field) choose(text string) (string, error) {
	choices := f.choices()
	if len(choices) == 0 || slices.ContainsFunc(choices, func(c choice) bool { return text == cmp.Or(c.Title, c.Value) && text == c.Value }) {
		return text, nil
	}
	if i := slices.IndexFunc(choices, func(c choice) bool { return c.is(text) }); i >= 0 {
		return choices[i].Value, nil
	}
	return "", errors.New("give one of the options")
}
