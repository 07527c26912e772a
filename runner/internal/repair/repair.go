// Package repair reads a call as its model meant it, where there is only one
// thing that it can have meant.
//
// Arguments that fit their tool are returned byte for byte. An argument that is
// not understood is never dropped: it is passed on, or the call is refused.
package repair

import (
	"errors"
	"fmt"

	"github.com/blitz-runner/blitz/runner/internal/repair/loosejson"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/schema"
)

// maxRounds bounds repairs that uncover others, as a list in a string does.
const maxRounds = 6

// A Repairer fits arguments to one tool. It is safe for concurrent use.
type Repairer struct {
	tool  tool.Tool
	shape *shape
	// schema is nil for a foreign tool whose schema does not compile.
	schema *schema.Schema
}

// New compiles a tool's schema.
func New(t tool.Tool) (*Repairer, error) {
	compiled, err := schema.Compile(t.Schema)
	if err != nil && !t.Foreign {
		return nil, fmt.Errorf("%s cannot be used, because its schema is broken: %w", t.Name, err)
	}
	return &Repairer{tool: t, shape: readShape(t.Schema), schema: compiled}, nil
}

// Fit returns arguments that meet the tool's schema, or says why there are none.
func (r *Repairer) Fit(args []byte) ([]byte, error) {
	if r.schema == nil {
		return args, nil
	}
	fitted, err := r.fit(args)
	if err != nil {
		return args, fmt.Errorf("the arguments do not fit %s: %w", r.tool.Name, err)
	}
	return fitted, nil
}

func (r *Repairer) fit(args []byte) ([]byte, error) {
	invalid := r.schema.Validate(args)
	if invalid == nil && !r.tool.Closed {
		return args, nil
	}
	root, err := loosejson.Parse(string(args))
	if err != nil {
		return nil, err
	}
	changed := r.unwrap(root)
	var complaint error
	for range maxRounds {
		renamed := r.rename(root, r.shape)
		converted := r.convert(root)
		if changed || renamed || converted {
			args = root.JSON()
			invalid = r.schema.Validate(args)
		}
		if err := r.refuseUnknown(root, r.shape); err != nil {
			return nil, err
		}
		if invalid == nil {
			return args, nil
		}
		// The model is told of the values that it wrote, not of what was tried.
		if complaint == nil {
			complaint = invalid
		}
		mismatch, ok := errors.AsType[*schema.MismatchError](invalid)
		changed = ok && r.mendValues(root, mismatch.Misfits)
		if !changed {
			break
		}
	}
	return nil, complaint
}
