package textout

import (
	"slices"

	"github.com/blitz-runner/blitz/streamio"
)

// Calls are those that have been announced and have no result yet, oldest first.
type Calls []*streamio.ToolCall

// End takes out the call that a result is for. One that was never seen has only its name.
func (c *Calls) End(result *streamio.ToolResult) *streamio.ToolCall {
	i := slices.IndexFunc(*c, func(call *streamio.ToolCall) bool { return call.ID == result.ID })
	if i < 0 {
		return &streamio.ToolCall{Name: result.Name}
	}
	call := (*c)[i]
	*c = slices.Delete(*c, i, i+1)
	return call
}
