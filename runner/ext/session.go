package ext

import (
	"context"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/internal/inbox"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// A Session is what features may use of a run. It is empty when they are opened
// only to be looked at, as by "blitz hooks".
type Session struct {
	// Context ends when the run is being stopped.
	Context context.Context
	Log     *transcript.Log
	// Inbox takes notes for the main agent.
	Inbox *inbox.Inbox
	// Requests puts approvals and questions to whoever drives the session.
	Requests *request.Broker
	// Attended says that someone answers now, and CanAsk that a question could
	// get an answer, now or on resume.
	Attended bool
	CanAsk   bool
	// Ephemeral says that the session is to leave nothing on the disk.
	Ephemeral bool
	Version   string

	// Turn returns the running turn, or nil.
	Turn func() *Turn
	// Features returns those of the present workspace.
	Features func() *Set
	// Emit writes a line, as part of the running turn if there is one.
	Emit func(streamio.Event)
	// NoticeInTurn holds a notice back until a turn runs, so that none from the
	// background follows a run's last result.
	NoticeInTurn func(code, text string)
	// Judge returns a judge whose calls the running turn pays for. "" is the small model.
	Judge func(model string) judge.Func
	// CheckJudge reports what would keep the small model from judging.
	CheckJudge func() error
	// Budget returns what is left to the running turn or, between turns, to a new prompt.
	Budget func() *limits.Budget
	// NewBudget returns the default caps of one prompt.
	NewBudget func() *limits.Budget
	// StorePolicy records a change to the running turn's mode or rules, for a run that resumes it.
	StorePolicy func() error

	// Agent names the profile that the user has chosen for the main agent, or is "".
	Agent    func() string
	SetAgent func(name string)
}

// ID is the session's id.
func (s *Session) ID() string { return s.Log.Identity().ID }

// AgentName is the name that the main agent goes by at this moment.
func (s *Session) AgentName() string {
	if turn := s.Turn(); turn != nil {
		return turn.Profile().Name
	}
	return DefaultAgent
}
