package batch

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/streamio"
)

// An entry is a task as its line of the file gives it.
type entry struct {
	ID, Prompt string
	Literal    bool
	// Repository is an address or a path.
	Repository string
	// Publish is nil for a task that only leaves a patch.
	Publish *pullRequest
	// Run has the options that the line sets.
	Run runner.Config

	key  digest
	line int
}

// A digest stands for an id of any length, in the sets that grow with a batch.
type digest [16]byte

func digestOf(text string) digest {
	sum := sha256.Sum256([]byte(text))
	return digest(sum[:])
}

// A field is a key of a line, where its value goes, and what that should be.
type field struct {
	into any
	want string
}

// taskOptions are the options that a line may set.
var taskOptions = sync.OnceValue(func() option.List { return option.Of[runner.Config](option.Task) })

// addFields has the options' keys decoded into the task's run.
func (t *entry) addFields(fields map[string]field, options option.List) {
	for _, o := range options {
		fields[o.Key(option.Task)] = fieldOf(o, o.In(&t.Run).Addr().Interface())
	}
}

func fieldOf(o option.Option, into any) field {
	switch into := into.(type) {
	case *bool:
		return field{into, "true or false"}
	case *int:
		return field{into, "a whole number"}
	case *float64:
		return field{into, "a number"}
	case *time.Duration:
		return field{(*streamio.Duration)(into), `seconds, or a length of time such as "10m"`}
	case *[]string:
		item := strings.TrimSuffix(string(o.Form()), "s")
		return field{(*streamio.Strings)(into), fmt.Sprintf("a %s or a list of %[1]ss", item)}
	}
	switch o.Form() {
	case option.Schema:
		return field{(*schemaText)(into.(*string)), ""}
	case option.Model:
		return field{into, "a model's name"}
	case option.Path:
		return field{into, "a path"}
	}
	return field{into, "text"}
}

// A schemaText is a JSON Schema that is written in place, or the path of one.
type schemaText string

func (s *schemaText) UnmarshalJSON(value []byte) error {
	*s = schemaText(textOf(value))
	return nil
}

// unread holds the values of a line that are decoded in a second step.
type unread struct{ id, limits, publish json.RawMessage }

// fields are the keys of a line.
func (t *entry) fields(raw *unread) map[string]field {
	fields := map[string]field{
		"id":         {&raw.id, ""},
		"prompt":     {&t.Prompt, "text"},
		"literal":    {&t.Literal, "true or false"},
		"limits":     {&raw.limits, ""},
		"repository": {&t.Repository, "a URL or a path"},
		"publish":    {&raw.publish, ""},
	}
	t.addFields(fields, taskOptions().Under(option.Task, ""))
	return fields
}

// OptionalFields lists what a task may have beside its id and prompt.
func OptionalFields() []string {
	fields := (&entry{}).fields(&unread{})
	delete(fields, "id")
	delete(fields, "prompt")
	return slices.Sorted(maps.Keys(fields))
}

func parseTask(line []byte) (_ *entry, err error) {
	if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
		return nil, errors.New("the line is not UTF-8; save the file as UTF-8")
	}
	options := taskOptions()
	t := &entry{}
	var raw unread
	limitFields := map[string]field{}
	t.addFields(limitFields, options.Under(option.Task, "limits"))
	if err := decodeObject(line, `{"id":"a","prompt":"Fix the build."}`, t.fields(&raw), limitFields); err != nil {
		return nil, err
	}
	if raw.limits != nil {
		if err := decodeObject(raw.limits, `{"max_cost_usd":0.5}`, limitFields, nil); err != nil {
			return nil, fmt.Errorf("limits: %w", err)
		}
		if err := streamio.CheckLimits(raw.limits); err != nil {
			return nil, err
		}
	}
	for _, o := range options {
		if err := o.CheckWord(&t.Run); err != nil {
			return nil, fmt.Errorf("%s: %w", o.Spelling(option.Task), err)
		}
	}
	if t.Publish, err = parsePublish(raw.publish); err != nil {
		return nil, fmt.Errorf("publish: %w", err)
	}
	t.Repository = strings.TrimSpace(t.Repository)
	if err := t.checkRepository(); err != nil {
		return nil, err
	}
	t.ID = textOf(raw.id)
	t.Run.Verify = slices.DeleteFunc(t.Run.Verify, func(command string) bool { return strings.TrimSpace(command) == "" })
	t.key = digestOf(t.ID)
	switch {
	case strings.TrimSpace(t.ID) == "" || !strings.ContainsRune(`"-0123456789`, rune(raw.id[0])):
		return nil, errors.New(`a task needs an "id", which is text or a number`)
	case strings.TrimSpace(t.Prompt) == "":
		return nil, errors.New(`a task needs a "prompt"`)
	}
	return t, nil
}

// decodeObject refuses an unknown key, which may be a misspelt limit or check.
// limitFields are the keys that belong one level down.
func decodeObject(data []byte, example string, fields, limitFields map[string]field) error {
	var object map[string]json.RawMessage
	if data[0] != '{' {
		return errors.New("it is not a JSON object; write one such as " + example)
	}
	if err := json.Unmarshal(data, &object); err != nil {
		return fmt.Errorf("it is not JSON (%w); write one whole object on each line", err)
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		name := strings.ToLower(strings.TrimSpace(key))
		switch f, known := fields[name]; {
		case !known && limitFields[name].into != nil:
			return fmt.Errorf(`%s belongs in "limits": {%[1]q: …}`, name)
		case !known:
			return spelling.Unknown("field", key[:min(len(key), 60)], slices.Sorted(maps.Keys(fields)))
		case string(object[key]) != "null" && json.Unmarshal(object[key], f.into) != nil:
			return fmt.Errorf("%s must be %s, not %.60s", name, f.want, object[key])
		}
	}
	return nil
}

// textOf is a string's content, or any other value as it is written.
func textOf(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
