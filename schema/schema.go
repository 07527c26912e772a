// Package schema compiles JSON Schemas, of drafts 4 to 2020-12, and finds the
// value that meets one in a model's answer.
//
// Numbers keep their digits. Nothing is fetched from the network, and only
// [Load] reads files. A [Schema] is safe for concurrent use.
package schema

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxSchemaBytes bounds a schema together with the files that it refers to.
	maxSchemaBytes = 1 << 20
	// maxParts bounds its objects and booleans, each of which may be a schema.
	// The library's time to compile grows with the square of their number.
	maxParts = 40_000
	// An error is read by a model, which pays for each line.
	maxProblems, maxProblemBytes = 12, 300
)

// A Schema validates JSON.
type Schema struct {
	compiled *jsonschema.Schema
	text     string
	effort   *effort
}

func newSchema(compiled *jsonschema.Schema, text string, effort *effort) *Schema {
	s := &Schema{compiled: compiled, text: text, effort: effort}
	parts := map[*jsonschema.Schema]bool{}
	gatherParts(reflect.ValueOf(compiled), parts)
	for part := range parts {
		s.effort.watch(part)
		indexEnum(part)
	}
	return s
}

// Compile compiles a schema that may have come from anyone: its references can
// only point into itself. With no $schema, the draft is 2020-12.
func Compile(data []byte) (*Schema, error) {
	return (&loader{}).compile("blitz:///schema.json", data)
}

// Text is the schema as a model should see it: compact JSON, followed by each
// file that it refers to.
func (s *Schema) Text() string { return s.text }

// Validate checks one JSON value. The error lists what is wrong and where, in
// words that a model can act on; for JSON that can be read, it is a [*MismatchError].
func (s *Schema) Validate(data []byte) error {
	value, err := decode(data)
	if err != nil {
		return err
	}
	defer s.effort.begin(len(data))()
	return s.validate(value)
}

func (s *Schema) validate(value any) (err error) {
	if s.effort.stopped != nil { // by an earlier candidate of the same answer
		return s.effort.stopped
	}
	defer s.effort.recoverAs(&err)
	err = s.compiled.Validate(value)
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	mismatch := &MismatchError{Misfits: misfits(failure)} // before problems trims the causes
	mismatch.text = problems(failure)
	return mismatch
}

// problems leaves out the library's heading, which names the schema's URL.
func problems(err error) string {
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	// The library finds the causes in the order of a map.
	slices.SortStableFunc(failure.Causes, func(a, b *jsonschema.ValidationError) int {
		return slices.Compare(a.InstanceLocation, b.InstanceLocation)
	})
	more := max(len(failure.Causes)-maxProblems, 0)
	failure.Causes = failure.Causes[:len(failure.Causes)-more]
	trim(failure)
	lines := strings.Split(failure.Error(), "\n")[1:]
	more += max(len(lines)-maxProblems, 0)
	lines = lines[:min(len(lines), maxProblems)]
	for i, line := range lines {
		line = strings.Replace(line, "- at '':", "- at the top level:", 1)
		if len(line) > maxProblemBytes {
			// The end says what was wanted.
			line = strings.ToValidUTF8(line[:maxProblemBytes/2]+"…"+line[len(line)-maxProblemBytes/2:], "")
		}
		lines[i] = line
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("- and at least %d more", more))
	}
	return strings.Join(lines, "\n")
}

// trim drops the inner causes that could never be shown. Wording them all may
// take far longer than finding them did.
func trim(failure *jsonschema.ValidationError) {
	failure.Causes = failure.Causes[:min(len(failure.Causes), maxProblems+1)]
	for _, cause := range failure.Causes {
		trim(cause)
	}
}
