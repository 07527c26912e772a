package transcript

import (
	"encoding/json"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// A Workflow is what a turn runs in place of a prompt.
type Workflow struct {
	Name string `json:"name"`
	// Digest is that of its file. The recorded steps mean nothing for another.
	Digest string `json:"digest"`
	Args   string `json:"args,omitempty"`
}

// StepBegun is the status of an attempt whose end is not recorded.
const StepBegun streamio.StepStatus = "begun"

// A Step is the start or the end of one attempt at a workflow's step.
type Step struct {
	ID       string              `json:"id"`
	Status   streamio.StepStatus `json:"status"`
	Attempt  int                 `json:"attempt,omitempty"`
	Output   string              `json:"output,omitempty"`
	Cut      bool                `json:"cut,omitempty"`
	ExitCode *int                `json:"exit_code,omitempty"`
	JSON     json.RawMessage     `json:"json,omitempty"`
	// Error is for this run's lines, and is not stored.
	Error string `json:"-"`
}

// StepCall records a call that no model made, after giving it its id. It waits and
// resumes as others do, but neither it nor its result joins the conversation.
func (l *Log) StepCall(call *model.Call) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	call.ID = l.nextID("call")
	return l.append(&Entry{StepCall: call})
}
