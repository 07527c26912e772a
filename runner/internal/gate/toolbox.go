package gate

import (
	"fmt"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/internal/repair"
	"github.com/blitz-runner/blitz/runner/internal/repair/loosejson"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
)

// A Toolbox is the tools that an agent is offered. It never changes.
type Toolbox struct {
	Specs []model.ToolSpec
	Names []string
	// Latent are the unlisted tools that a conversation can call for.
	Latent []tool.Tool
	all    []tool.Tool
	byName map[string]offered
}

type offered struct {
	tool.Tool
	// repairer compiles the schema on first use, so an idle tool costs nothing.
	repairer func() (*repair.Repairer, error)
}

// NewToolbox offers the tools in the order given.
func NewToolbox(tools []tool.Tool) (*Toolbox, error) {
	box := &Toolbox{all: tools, byName: map[string]offered{}}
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
		box.byName[t.Name] = offered{t, sync.OnceValues(func() (*repair.Repairer, error) { return repair.New(t) })}
	}
	return box, nil
}

// Has reports whether a tool can be called, listed or not.
func (b *Toolbox) Has(name string) bool {
	_, has := b.byName[name]
	return has
}

// Find returns the name of the tool that a model means by a name, or "".
func (b *Toolbox) Find(written string) string {
	if b.Has(written) {
		return written
	}
	return repair.Name(written, b.all)
}

// resolve returns the call that the model meant: repaired, and forwarded if it
// stands for another tool's. Rules, checks and readers see that one. With an
// error, the call is as far as it was understood.
func (b *Toolbox) resolve(made *model.Call) (call *model.Call, err error) {
	defer recoverAs(&err)
	call = &model.Call{ID: made.ID, WireID: made.WireID, Name: made.Name, Args: made.Args}
	name := b.Find(made.Name)
	if name == "" {
		return call, fmt.Errorf("there is no tool named %.64q; the tools are %s", made.Name, strings.Join(b.Names, ", "))
	}
	call.Name = name
	if made.Malformed != "" && string(made.Args) == "{}" {
		object, err := loosejson.Arguments(made.Malformed)
		if err != nil {
			return call, fmt.Errorf("the arguments are not a JSON object (%w): %s", err, model.Excerpt(made.Malformed, 300))
		}
		call.Args = object.JSON()
	}
	call.Args, err = b.fit(name, call.Args)
	forward := b.byName[name].Forward
	if err != nil || forward == nil {
		return call, err
	}
	name, args := forward(call.Args)
	if b.Has(name) {
		call.Name = name
		call.Args, err = b.fit(name, args)
	}
	return call, err
}

// fit repairs and validates a tool's arguments.
func (b *Toolbox) fit(name string, args []byte) ([]byte, error) {
	repairer, err := b.byName[name].repairer()
	if err != nil {
		return args, err
	}
	return repairer.Fit(args)
}

// plan has a tool describe arguments that fit it.
func (b *Toolbox) plan(name string, args []byte) (*tool.Action, error) {
	action, err := b.byName[name].Plan(args)
	if err != nil {
		return nil, err
	}
	action.Effect.Tool = name
	return action, nil
}
