package streamio

import "encoding/json"

// StepStatus says how a workflow's step ended.
type StepStatus string

// The statuses of a step. One that was stopped is taken up by a resumed run.
const (
	StepSucceeded StepStatus = "success"
	StepFailed    StepStatus = "failed"
	StepSkipped   StepStatus = "skipped"
	StepStopped   StepStatus = "stopped"
)

// WorkflowStep follows each step that a workflow reaches.
type WorkflowStep struct {
	Header
	Workflow         string          `json:"workflow"`
	ID               string          `json:"id" jsonschema:"the step's id or, if it has none, its number"`
	Number           int             `json:"number" jsonschema:"counts the workflow's steps from 1"`
	Steps            int             `json:"steps" jsonschema:"how many steps the workflow has"`
	Status           StepStatus      `json:"status" jsonschema:"success, failed, skipped, or stopped by a cap, a refusal, a pause or an interrupt"`
	Attempts         int             `json:"attempts"`
	DurationMS       int64           `json:"duration_ms"`
	ExitCode         *int            `json:"exit_code,omitempty"`
	StructuredResult json.RawMessage `json:"structured_result,omitempty" jsonschema:"the value that met the step's schema"`
	Error            string          `json:"error,omitempty"`
}

func (*WorkflowStep) Kind() string { return "workflow_step" }
