package schema

import (
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// A MismatchError is for JSON that was read, and does not meet the schema.
type MismatchError struct {
	// Misfits are the innermost values that are refused.
	Misfits []Misfit
	text    string
}

func (e *MismatchError) Error() string { return e.text }

// A Misfit is a value that a schema refuses.
type Misfit struct {
	// At has the names and indexes that lead to it.
	At []string
	// Types are those that the schema takes there, if the value's type is not one of them.
	Types []string
	// Words are the strings that an enum or a const allows there.
	Words []string
}

// misfits merges what each alternative of the schema says of the same value.
func misfits(failure *jsonschema.ValidationError) (found []Misfit) {
	place := func(at []string) string { return strings.Join(append([]string{""}, at...), "\x00") }
	index := map[string]int{}
	typeFits := map[string]bool{}
	holdsMisfit := map[string]bool{}
	visitLeaves(failure, func(leaf *jsonschema.ValidationError) {
		at := leaf.InstanceLocation
		for i := len(at) - 1; i >= 0 && !holdsMisfit[place(at[:i])]; i-- {
			holdsMisfit[place(at[:i])] = true
		}
		here := place(at)
		if _, seen := index[here]; !seen {
			index[here] = len(found)
			found = append(found, Misfit{At: at})
		}
		misfit := &found[index[here]]
		switch problem := leaf.ErrorKind.(type) {
		case *kind.Type:
			misfit.Types = append(misfit.Types, problem.Want...)
		case *kind.Enum:
			misfit.allow(problem.Want...)
		case *kind.Const:
			misfit.allow(problem.Want)
		default:
			typeFits[here] = true
		}
	})
	for here := range typeFits {
		found[index[here]].Types = nil
	}
	return slices.DeleteFunc(found, func(m Misfit) bool { return holdsMisfit[place(m.At)] })
}

func (m *Misfit) allow(values ...any) {
	for _, value := range values[:min(len(values), longEnum)] {
		if word, ok := value.(string); ok && !slices.Contains(m.Words, word) {
			m.Words = append(m.Words, word)
		}
	}
}

func visitLeaves(failure *jsonschema.ValidationError, visit func(*jsonschema.ValidationError)) {
	if len(failure.Causes) == 0 {
		visit(failure)
	}
	for _, cause := range failure.Causes {
		visitLeaves(cause, visit)
	}
}
