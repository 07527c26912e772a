package ext

import (
	"context"
	"errors"

	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// DefaultAgent is the profile that a session has unless it names another.
	DefaultAgent = "coder"
	// BuiltIn is the Source of the profiles that need no file.
	BuiltIn = "built in"
)

// ErrForeignAgent marks an unknown name that may be another program's agent.
// Any other failure to find one must stop the turn, or its bounds would be dropped.
var ErrForeignAgent = errors.New("it may be another program's")

// A Profile is what an agent is to be: instructions, and bounds within its parent's.
type Profile struct {
	Name string
	// Prompt is added to Blitz's own instructions.
	Prompt string
	Model  string
	// Light says that, as a sub-agent with no Model, it can do with the small one.
	Light bool
	Mode  string
	// Tools are rules that each call must fall under; nil is any call.
	Tools           []string
	DisallowedTools []string
	MaxTurns        int
	// Source names its file, and Trusted says that the user has vouched for it.
	Source  string
	Trusted bool
	// File is nil for a profile that has none.
	File *markdown.File
	// Loop, if set, runs it as a sub-agent.
	Loop Loop
}

// An Agent is a model at work in one turn: the session's own, or a sub-agent.
type Agent interface {
	Profile() *Profile
	// Depth is 0 for the main agent, 1 for its sub-agents, and so on.
	Depth() int
	// Parent is the agent that handed it its task, or nil for the main agent.
	Parent() Agent
	// Workspace is the session's, unless the agent has a worktree of its own.
	Workspace() *workspace.Workspace
	// Log is its conversation.
	Log() *transcript.Log
	Model() *provider.Model
	// Policy holds its mode and rules.
	Policy() *permission.Policy
	// Scope lasts until the agent's work ends.
	Scope() *scope.Scope
	// Notice writes a notice in the agent's name.
	Notice(code, text string)
	// Denials returns the calls that were refused so far, after adding some.
	Denials(add ...streamio.Denial) []streamio.Denial
	// Delegate prepares a sub-agent, for the call that ctx belongs to. It has this
	// agent's budget, deadline and rules, to which its profile can only add.
	Delegate(context.Context, *Profile) (SubAgent, error)
}

// A SubAgent is ready to work.
type SubAgent interface {
	// Run does a task in a workspace, which is its parent's or a worktree of that.
	Run(ctx context.Context, in *workspace.Workspace, prompt string) Report
	// CostUSD is what it has spent so far. It may be called from any goroutine.
	CostUSD() *float64
	Notice(code, text string)
}

// A Report is how a sub-agent's task ended.
type Report struct {
	Answer  string
	Denials []streamio.Denial
	// Err ends the parent's turn too if it is a *streamio.Failure.
	Err error
}
