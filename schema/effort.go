package schema

import (
	"errors"
	"reflect"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A text may take this many checks of a part of it against a part of the schema.
const baseChecks, checksPerByte = 50_000, 4

var errTooCostly = errors.New("it takes too many checks; nest the value less deeply, or give the schema fewer alternatives that overlap")

// An effort bounds validation. Alternatives that refer back to themselves double
// its time and memory with each level of the value, and the library cannot be
// cancelled. It does call a schema's extensions, so one counts, and unwinds it.
type effort struct {
	mu   sync.Mutex
	left int
}

// begin allows for a text of this size, until end is called.
func (e *effort) begin(size int) (end func()) {
	e.mu.Lock()
	e.left = baseChecks + checksPerByte*size
	return e.mu.Unlock
}

func (e *effort) Validate(*jsonschema.ValidatorContext, any) {
	if e.left--; e.left < 0 {
		panic(errTooCostly)
	}
}

// recoverAs, when deferred, turns the unwinding into an error.
func (e *effort) recoverAs(err *error) {
	if e.left < 0 && recover() != nil {
		*err = errTooCostly
	}
}

// watch becomes an extension of every schema that can be reached from value.
func (e *effort) watch(value reflect.Value, seen map[*jsonschema.Schema]bool) {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		if part, ok := reflect.TypeAssert[*jsonschema.Schema](value); ok && value.Kind() == reflect.Pointer && part != nil {
			if seen[part] {
				return
			}
			seen[part], part.Extensions = true, append(part.Extensions, e)
		}
		e.watch(value.Elem(), seen)
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Field(i); field.CanInterface() {
				e.watch(field, seen)
			}
		}
	case reflect.Slice, reflect.Map:
		for _, item := range value.Seq2() {
			e.watch(item, seen)
		}
	}
}
