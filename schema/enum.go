package schema

import (
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// longEnum is the length from which a set is worth making.
const longEnum = 64

// A stringSet stands in for a long enum of strings, which the library would
// walk through for each value.
type stringSet struct {
	members map[string]bool
	listed  []any
}

func indexEnum(part *jsonschema.Schema) {
	// In the older drafts, the library calls no extension beside a $ref.
	if part.Enum == nil || len(part.Enum.Values) < longEnum || part.Ref != nil {
		return
	}
	set := &stringSet{members: map[string]bool{}, listed: part.Enum.Values}
	for _, value := range set.listed {
		text, ok := value.(string)
		if !ok {
			return
		}
		set.members[text] = true
	}
	part.Enum = nil
	part.Extensions = append(part.Extensions, set)
}

func (s *stringSet) Validate(ctx *jsonschema.ValidatorContext, value any) {
	if text, ok := value.(string); !ok || !s.members[text] {
		ctx.AddError(&kind.Enum{Got: value, Want: s.listed})
	}
}
