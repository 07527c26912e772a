package gate

import (
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/schema"
)

// A Toolbox is the tools that an agent is offered. It never changes.
type Toolbox struct {
	Specs []model.ToolSpec
	Names []string
	// Latent are the unlisted tools that a conversation can call for.
	Latent []tool.Tool
	byName map[string]offered
}

type offered struct {
	tool.Tool
	// schema compiles on first use, so an idle tool costs nothing.
	schema func() (*schema.Schema, error)
}

// NewToolbox offers the tools in the order given.
func NewToolbox(tools []tool.Tool) (*Toolbox, error) {
	box := &Toolbox{byName: map[string]offered{}}
	for _, t := range tools {
		if _, taken := box.byName[t.Name]; taken {
			return nil, fmt.Errorf("two tools are named %s; rename one", t.Name)
		}
		if !t.Unlisted {
			box.Specs = append(box.Specs, t.ToolSpec)
			box.Names = append(box.Names, t.Name)
		}
		if t.ListWhen != nil {
			box.Latent = append(box.Latent, t)
		}
		box.byName[t.Name] = offered{t, sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(t.Schema) })}
	}
	return box, nil
}

// Has reports whether a tool can be called, listed or not.
func (b *Toolbox) Has(name string) bool {
	_, has := b.byName[name]
	return has
}

// resolve returns the call that a call of a forwarding tool stands for, so that
// rules, checks and readers see the real tool. Any other is returned as it is.
func (b *Toolbox) resolve(call *model.Call) *model.Call {
	forward := b.byName[call.Name].Forward
	if forward == nil {
		return call
	}
	name, args := forward(call.Args)
	if !b.byName[name].Unlisted {
		return call // The forwarding tool says what is wrong.
	}
	return &model.Call{ID: call.ID, WireID: call.WireID, Name: name, Args: args}
}

// plan validates a call's arguments and has its tool describe it.
func (b *Toolbox) plan(name string, args []byte) (*tool.Action, error) {
	t, ok := b.byName[name]
	if !ok {
		return nil, fmt.Errorf("there is no tool named %.64q; the tools are %s", name, strings.Join(b.Names, ", "))
	}
	compiled, err := t.schema()
	if err != nil && !t.Foreign {
		return nil, fmt.Errorf("%s cannot be used, because its schema is broken: %w", name, err)
	}
	if err == nil {
		if err := compiled.Validate(args); err != nil {
			// Models often write null for an argument that they mean to leave out.
			if args = withoutNulls(args); compiled.Validate(args) != nil {
				return nil, fmt.Errorf("the arguments do not fit %s: %w", name, err)
			}
		}
	}
	action, err := t.Plan(args)
	if err != nil {
		return nil, err
	}
	action.Effect.Tool = name
	return action, nil
}

func withoutNulls(args []byte) []byte {
	var fields map[string]json.RawMessage
	if json.Unmarshal(args, &fields) != nil {
		return args
	}
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	rest, _ := json.Marshal(fields) // It was JSON a moment ago.
	return rest
}
