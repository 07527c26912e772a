package batch

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/streamio"
)

// A task is one line of the file.
type task struct {
	ID, Prompt string
	Literal    bool
	Dir, Model string
	// Schema is a JSON Schema, or the path of one.
	Schema  string
	Setup   streamio.Strings
	Verify  streamio.Strings
	Protect streamio.Strings
	Limits  streamio.Limits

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

func parseTask(line []byte) (*task, error) {
	if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
		return nil, errors.New("the line is not UTF-8; save the file as UTF-8")
	}
	t := &task{}
	var id, schema, own json.RawMessage
	err := decodeObject(line, `{"id":"a","prompt":"Fix the build."}`, map[string]field{
		"id": {&id, ""}, "prompt": {&t.Prompt, "text"}, "literal": {&t.Literal, "true or false"},
		"dir": {&t.Dir, "a path"}, "model": {&t.Model, "a model's name"}, "json_schema": {&schema, ""},
		"verify": {&t.Verify, "a command or a list of commands"}, "limits": {&own, ""},
		"setup": {&t.Setup, "a command or a list of commands"}, "protect": {&t.Protect, "a glob or a list of globs"},
	})
	if err != nil {
		return nil, err
	}
	if own != nil {
		err := decodeObject(own, `{"max_cost_usd":0.5}`, map[string]field{
			"max_cost_usd": {&t.Limits.MaxCostUSD, "a number"}, "max_turns": {&t.Limits.MaxTurns, "a whole number"},
			"timeout": {&t.Limits.Timeout, `seconds, or a length of time such as "10m"`},
		})
		if err != nil {
			return nil, fmt.Errorf("limits: %w", err)
		}
		if err := streamio.CheckLimits(own); err != nil {
			return nil, err
		}
	}
	t.ID = textOf(id)
	t.Schema = textOf(schema)
	t.Verify = slices.DeleteFunc(t.Verify, func(command string) bool { return strings.TrimSpace(command) == "" })
	t.key = digestOf(t.ID)
	switch {
	case strings.TrimSpace(t.ID) == "" || !strings.ContainsRune(`"-0123456789`, rune(id[0])):
		return nil, errors.New(`a task needs an "id", which is text or a number`)
	case strings.TrimSpace(t.Prompt) == "":
		return nil, errors.New(`a task needs a "prompt"`)
	}
	return t, nil
}

// decodeObject refuses an unknown key, which may be a misspelt limit or check.
func decodeObject(data []byte, example string, fields map[string]field) error {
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
		case !known && (name == "timeout" || name == "max_cost_usd" || name == "max_turns"):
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
