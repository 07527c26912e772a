package ext

import (
	"context"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
)

// A Loop runs a sub-agent in place of Blitz's own loop. It is called once for each
// task. converse gets the prompt, and is called again if a check sends the agent back.
type Loop func(Host) (converse func(ctx context.Context, message string) error)

// A Host is a [Loop]'s way to the meter, the gate and the transcript. It is safe
// for concurrent use. Any error of it also ends the task, and the loop's context.
type Host interface {
	// Generate asks the agent's model. It masks the request in place.
	Generate(context.Context, *model.Request) (*model.Reply, error)
	// CountStep charges a step that the loop took without the model.
	CountStep() error
	// Call stores a call of a tool, and takes it through the gate.
	Call(context.Context, tool.Tool, *model.Call) (tool.Result, error)
	// Say stores and shows a text. The last one is the agent's answer.
	Say(context.Context, string) error
}
