package streamio

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Status says how a turn or a run ended.
type Status string

// The statuses. [Status.ExitCode] groups them.
const (
	Success       Status = "success"
	Failed        Status = "error"
	InvalidOutput Status = "invalid_output"
	VerifyFailed  Status = "verify_failed"
	GoalUnmet     Status = "goal_unmet"
	Incomplete    Status = "incomplete"
	Stuck         Status = "stuck"
	UsageError    Status = "usage_error"
	MaxCost       Status = "max_cost"
	Timeout       Status = "timeout"
	MaxTurns      Status = "max_turns"
	Blocked       Status = "blocked"
	NeedsApproval Status = "needs_approval"
	Interrupted   Status = "interrupted"
)

var exitCodes = map[Status]int{
	Success: 0,
	Failed:  1, InvalidOutput: 1, VerifyFailed: 1, GoalUnmet: 1, Incomplete: 1, Stuck: 1,
	UsageError: 2,
	MaxCost:    3, Timeout: 3, MaxTurns: 3,
	Blocked: 4, NeedsApproval: 4,
	Interrupted: 130,
}

// Statuses lists them all, by name.
func Statuses() []Status { return slices.Sorted(maps.Keys(exitCodes)) }

// ExitCode is the process's exit code for a status. SIGTERM makes 143 of 130.
func (s Status) ExitCode() int { return exitCodes[s] }

// Result ends a turn, or a run that failed outside a turn.
type Result struct {
	Header
	ID               string          `json:"id,omitempty" jsonschema:"the id of the user line"`
	SessionID        string          `json:"session_id,omitempty"`
	Status           Status          `json:"status"`
	IsError          bool            `json:"is_error"`
	ExitCode         int             `json:"exit_code"`
	Result           string          `json:"result" jsonschema:"the agent's last text"`
	StructuredResult json.RawMessage `json:"structured_result,omitempty"`
	Error            string          `json:"error,omitempty"`
	DurationMS       int64           `json:"duration_ms"`
	CostUSD          *float64        `json:"cost_usd" jsonschema:"this turn's; null when a price is unknown"`
	TotalCostUSD     *float64        `json:"total_cost_usd" jsonschema:"the session's"`
	Usage            TurnUsage       `json:"usage"`
	FilesChanged     []string        `json:"files_changed"`
	Patch            string          `json:"patch,omitempty" jsonschema:"in a batch, the file with the changes of a task that had a worktree"`
	LeftOut          []string        `json:"left_out,omitempty" jsonschema:"the turn's work that a patch or a commit lacks, such as ignored files; a folder's name ends in a slash"`
	Kept             string          `json:"kept,omitempty" jsonschema:"in a batch, the folder with the task's work that its patch lacks"`
	TaskHash         string          `json:"task_hash,omitempty" jsonschema:"in a batch, a digest of what the task asked for"`
	PullRequestURL   string          `json:"pull_request_url,omitempty" jsonschema:"in a batch, the pull or merge request that a task opened or updated"`
	Denials          []Denial        `json:"denials"`
	Steered          []string        `json:"steered,omitempty" jsonschema:"the ids of user lines that joined this turn"`
	Verified         []Verification  `json:"verified,omitempty" jsonschema:"the last run of each --verify command"`
	ChecksChanged    []string        `json:"checks_changed,omitempty" jsonschema:"the existing tests and check files that the turn changed or deleted"`
	Rungs            []Rung          `json:"rungs,omitempty" jsonschema:"with --escalate-to, each model's attempt, in order"`
}

// A Rung is one model's attempt at a turn.
type Rung struct {
	Model   string   `json:"model"`
	Status  Status   `json:"status"`
	Error   string   `json:"error,omitempty"`
	CostUSD *float64 `json:"cost_usd" jsonschema:"over all the runs that worked on it; null when a price is unknown"`
	Patch   string   `json:"patch,omitempty" jsonschema:"the file with the changes of an attempt that another followed"`
}

// TurnUsage sums a turn's model calls.
type TurnUsage struct {
	Tokens
	ModelCalls int `json:"model_calls"`
}

// Denial is a call that was refused.
type Denial struct {
	Tool   string          `json:"tool"`
	CallID string          `json:"call_id,omitempty"`
	Args   json.RawMessage `json:"args,omitempty"`
	Detail string          `json:"detail"`
	Reason string          `json:"reason"`
	Remedy string          `json:"remedy,omitempty" jsonschema:"the flag that would allow the call"`
}

// Verification is the outcome of one --verify command.
type Verification struct {
	Command  string `json:"command"`
	ExitCode int    `json:"exit_code"`
	Output   string `json:"output,omitempty" jsonschema:"what a failing command printed, bounded"`
}

// A Failure is an error that knows the status that it ends a turn with.
// Any other error ends one as [Failed].
type Failure struct {
	Status Status
	// Code replaces the status's exit code when it is not zero.
	Code int
	Err  error
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Fail makes a [*Failure] with a formatted message.
func Fail(status Status, format string, args ...any) error {
	return &Failure{Status: status, Err: fmt.Errorf(format, args...)}
}

// AsUsageError gives the status [UsageError] to an error that has none.
func AsUsageError(err error) error {
	if _, has := errors.AsType[*Failure](err); has || err == nil {
		return err
	}
	return &Failure{Status: UsageError, Err: err}
}

// NewResult returns the result line for a turn or a run that ended with err,
// which is nil for a success.
func NewResult(err error) *Result {
	r := &Result{Status: Success, CostUSD: new(0.0), TotalCostUSD: new(0.0), FilesChanged: []string{}, Denials: []Denial{}}
	if err == nil {
		return r
	}
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		failure = &Failure{Status: Failed}
	}
	r.Status = failure.Status
	r.IsError = true
	r.Error = err.Error()
	r.ExitCode = cmp.Or(failure.Code, failure.Status.ExitCode())
	return r
}
