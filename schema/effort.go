package schema

import (
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// A text may take this many checks of a part of it against a part of the schema.
	baseChecks, checksPerByte = 50_000, 4
	// Each item of a list may have to try every one of a schema's alternatives,
	// so each of those allows one more check a byte, up to this many.
	maxAlternativeChecks = 2_000_000
)

var errTooCostly = errors.New("it takes too many checks; nest the value less deeply, or give the schema fewer alternatives that overlap")

// An effort bounds validation. Alternatives that refer back to themselves double
// its time and memory with each level of the value, and the library cannot be
// cancelled. It does call a schema's extensions, so one counts, and unwinds it.
type effort struct {
	mu   sync.Mutex
	left int
	// alternatives is the most that one part of the schema has.
	alternatives int
	// matching is the time that backtracking patterns have taken.
	matching time.Duration
	// stopped says why the text is checked no further.
	stopped error
}

// begin allows for a text of this size, until end is called.
func (e *effort) begin(size int) (end func()) {
	e.mu.Lock()
	e.left = baseChecks + checksPerByte*size + min(e.alternatives*size, maxAlternativeChecks)
	e.matching = 0
	e.stopped = nil
	return e.mu.Unlock
}

func (e *effort) Validate(*jsonschema.ValidatorContext, any) {
	e.left--
	if e.left < 0 {
		e.stop(errTooCostly)
	}
}

// stop unwinds the validation.
func (e *effort) stop(reason error) {
	e.stopped = reason
	panic(reason)
}

// recoverAs, when deferred, turns the unwinding into an error.
func (e *effort) recoverAs(err *error) {
	if e.stopped != nil && recover() != nil {
		*err = e.stopped
	}
}

// watch becomes an extension of a part of the schema.
func (e *effort) watch(part *jsonschema.Schema) {
	part.Extensions = append(part.Extensions, e)
	e.alternatives = max(e.alternatives, len(part.OneOf)+len(part.AnyOf)+len(part.AllOf))
}

// gatherParts adds every schema that can be reached from value.
func gatherParts(value reflect.Value, parts map[*jsonschema.Schema]bool) {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		if part, ok := reflect.TypeAssert[*jsonschema.Schema](value); ok && value.Kind() == reflect.Pointer && part != nil {
			if parts[part] {
				return
			}
			parts[part] = true
		}
		gatherParts(value.Elem(), parts)
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Field(i); field.CanInterface() {
				gatherParts(field, parts)
			}
		}
	case reflect.Slice, reflect.Map:
		for _, item := range value.Seq2() {
			gatherParts(item, parts)
		}
	}
}
