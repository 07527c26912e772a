// Package alias sends the calls of one tool to another, such as a shell that runs
// on another machine. The gate then sees only the call of that other tool.
//
// A tool that has an alias never runs itself, even if the other one is missing.
package alias

import (
	"fmt"
	"maps"
	"slices"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
)

// An Alias says where a tool's calls go.
type Alias struct {
	Tool string
	// Args, if set, rewrites a call's arguments for that tool.
	Args func(args []byte) []byte
}

// Feature applies the aliases to the tools of the features before it. A name
// that no tool has can be called too, though it is not listed.
func Feature(aliases map[string]Alias) ext.Feature {
	wrap := func(_ ext.Agent, tools []tool.Tool) []tool.Tool {
		for _, name := range slices.Sorted(maps.Keys(aliases)) {
			i := slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == name })
			if i < 0 {
				i = len(tools)
				tools = append(tools, tool.Tool{ToolSpec: model.ToolSpec{Name: name, Schema: []byte(`{"type":"object"}`)}, Unlisted: true})
			}
			aliases[name].redirect(&tools[i])
		}
		return tools
	}
	return ext.Fixed(nil, ext.Parts{Wrap: wrap})
}

func (a Alias) redirect(t *tool.Tool) {
	missing := fmt.Errorf("%s stands for the tool %s, which is not available", t.Name, a.Tool)
	t.Plan = func([]byte) (*tool.Action, error) { return nil, missing }
	t.Forward = func(args []byte) (string, []byte) {
		if a.Args != nil {
			args = a.Args(args)
		}
		return a.Tool, args
	}
}
