package ext

import (
	"context"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// A Turn is one prompt and all the work on it, by the main agent.
type Turn struct {
	Agent
	Control
	Number int
	// Prompt is as the user sent it. It is nil for a turn that an earlier run began.
	Prompt *streamio.User
	// Budget has no cap of its own, and lies within all that hold for the turn.
	Budget *limits.Budget
	// Terms are what the user holds the turn to.
	Terms Terms
	// Steering has the texts of the prompts that have joined the turn.
	Steering []string
	// Result collects what features have to say of the turn.
	Result *streamio.Result
	// Program, if a prompt or a resumed turn sets it, does the work in the agent's place.
	Program *Program
}

// Terms are the commands around a turn's work, and the models that take over if it fails.
type Terms struct {
	Setup []string
	// ConfineSetup gives Setup no more of the network than other commands have.
	ConfineSetup bool
	Verify       []string
	Protect      []string
	EscalateTo   []string
}

// A Program takes a turn through steps of its own, with [Control].
type Program struct {
	// Stored is what the transcript keeps, to resume it by.
	Stored *transcript.Workflow
	Run    func(context.Context) error
	// Report says what its steps have done so far.
	Report func() string
}

// Control is how a feature directs a turn.
type Control interface {
	// Adopt puts a file's agent, model, mode and tools in force for the rest of the
	// turn. Unless the file is trusted, it can only tighten.
	Adopt(o *transcript.Overrides, trusted bool) error
	// CheckModel reports what would keep a model that the user named from working in
	// this turn, and UseModel makes it the agent's for the rest of it.
	CheckModel(name string) error
	UseModel(name string) error
	// StartOver records how an attempt ended, and takes the conversation back to the
	// prompt. The agent then hears the note, and the output as data.
	StartOver(ctx context.Context, ended streamio.Rung, note, output string) error
	// Fetch runs a read-only call that the prompt stands for, outside the conversation.
	Fetch(context.Context, *model.Call) (tool.Result, error)
	// Ask has the agent answer one step of a program. value is set if the step has a schema.
	Ask(context.Context, Step) (answer string, value []byte, err error)
	// Pass takes a program's own call of a tool through the gate, with a further check.
	Pass(ctx context.Context, call *model.Call, of tool.Tool, last check.Check) gate.Outcome
	// Conclude holds a program's output to the turn's checks, unless it ended with an error.
	Conclude(context.Context, Conclusion) error
}

// A Step is a prompt within a program.
type Step struct {
	Text      string
	Schema    *schema.Schema
	Overrides *transcript.Overrides
	Trusted   bool
}

// A StepError is [Control.Ask]'s when the step began, and the agent's work on it failed.
type StepError struct{ Err error }

func (e *StepError) Error() string { return e.Err.Error() }
func (e *StepError) Unwrap() error { return e.Err }

// A Conclusion is how a program ended.
type Conclusion struct {
	Output string
	// FromCommand says that no model wrote Output, so no censor has seen it.
	FromCommand bool
	Err         error
}

// IsWakeUp reports whether a prompt stands for a turn that news has started.
func IsWakeUp(prompt *streamio.User) bool {
	return prompt != nil && prompt.Text == "" && len(prompt.Images) == 0
}
