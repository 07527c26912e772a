package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/model"
)

const maxNameBytes = 64

// Tools encodes each tool once for an adapter, and drops with a notice one that
// its API would refuse along with the whole request.
type Tools struct {
	// Declare returns a tool as the API takes it, or why it does not. The
	// schema has been made portable.
	Declare func(name, description string, schema Schema) (any, error)

	known sync.Map // name → *declared
}

type declared struct {
	spec    model.ToolSpec
	encoded []byte
}

// Encode returns the request's tools as a JSON array, or nil if there are none.
func (t *Tools) Encode(req *model.Request) json.RawMessage {
	var list []byte
	for _, spec := range req.Tools {
		if encoded := t.encode(spec, req.OnNotice); encoded != nil {
			list = append(append(list, ','), encoded...)
		}
	}
	if list == nil {
		return nil
	}
	list[0] = '['
	return append(list, ']')
}

func (t *Tools) encode(spec model.ToolSpec, notify func(code, text string)) []byte {
	kept, _ := t.known.Load(spec.Name)
	if tool, ok := kept.(*declared); ok && tool.spec.Description == spec.Description && bytes.Equal(tool.spec.Schema, spec.Schema) {
		return tool.encoded
	}
	tool := &declared{spec: spec}
	if declaration, err := t.declare(spec); err == nil {
		tool.encoded = JSON(declaration)
	} else if notify != nil {
		notify("tool_dropped", fmt.Sprintf("the tool %q is not offered to this model: %v", spec.Name, err))
	}
	t.known.Store(spec.Name, tool)
	return tool.encoded
}

func (t *Tools) declare(spec model.ToolSpec) (any, error) {
	if !IsName(spec.Name, "") {
		return nil, errors.New("a name must be 1 to 64 letters, digits, _ or -")
	}
	schema, err := portable(spec.Schema)
	if err != nil {
		return nil, err
	}
	return t.Declare(spec.Name, spec.Description, schema)
}

// IsName reports whether name is 1 to 64 ASCII letters, digits, _, - and extra.
func IsName(name, extra string) bool {
	return name != "" && len(name) <= maxNameBytes && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-"+extra, r)
	})
}
