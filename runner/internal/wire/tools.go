package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
)

const maxNameBytes = 64

type declared struct {
	spec    model.ToolSpec
	encoded []byte
}

// Tools returns the request's tools as a JSON array, or nil if there are none. It
// encodes each once, and drops with a notice one that the API would refuse along
// with the whole request.
func (a *Adapter) Tools(req *model.Request) json.RawMessage {
	var list []byte
	for _, spec := range req.Tools {
		if encoded := a.tool(spec, req.OnNotice); encoded != nil {
			list = append(append(list, ','), encoded...)
		}
	}
	if list == nil {
		return nil
	}
	list[0] = '['
	return append(list, ']')
}

func (a *Adapter) tool(spec model.ToolSpec, notify func(code, text string)) []byte {
	kept, _ := a.tools.Load(spec.Name)
	if tool, ok := kept.(*declared); ok && sameSpec(tool.spec, spec) {
		return tool.encoded
	}
	tool := &declared{spec: spec}
	if declaration, err := a.declare(spec); err == nil {
		tool.encoded = JSON(declaration)
	} else if notify != nil {
		notify("tool_dropped", fmt.Sprintf("the tool %q is not offered to this model: %v", spec.Name, err))
	}
	a.tools.Store(spec.Name, tool)
	return tool.encoded
}

func sameSpec(a, b model.ToolSpec) bool {
	return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
}

func (a *Adapter) declare(spec model.ToolSpec) (any, error) {
	if !IsName(spec.Name, "") {
		return nil, errors.New("a name must be 1 to 64 letters, digits, _ or -")
	}
	schema, err := portable(spec.Schema)
	if err != nil {
		return nil, err
	}
	return a.format.Declare(spec.Name, spec.Description, schema)
}

// IsName reports whether name is 1 to 64 ASCII letters, digits, _, - and extra.
func IsName(name, extra string) bool {
	return name != "" && len(name) <= maxNameBytes && spelling.IsPlain(name, "_-"+extra)
}
