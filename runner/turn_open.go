package runner

import (
	"cmp"
	"context"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/feature/subagent"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/workspace/audit"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// openTurn makes a new turn the running one, also if it fails. The context ends
// at the turn's own deadline.
func (s *Session) openTurn(ctx context.Context, prompt *streamio.User) (context.Context, *turn, error) {
	started := time.Now()
	asked := cmp.Or(prompt, &streamio.User{})
	remedy := "raise limits.timeout in the user line"
	switch {
	case prompt == nil:
		s.promptBudget = newKeptBudget(s)
		remedy = "the unfinished turn had that limit; give --timeout to allow more"
	case s.promptBudget == nil || !isWakeUp(prompt):
		s.promptBudget = cmp.Or(s.loops.Budget(prompt), s.newPromptBudget(asked.Limits))
	}
	ctx, clock := limits.WithTimeout(ctx, time.Duration(ownLimits(prompt, s.kept).Timeout), remedy)
	// The turn is built from the files as they are now.
	err := cmp.Or(s.reload(false), s.refreshServers(ctx))
	t := s.newTurn(clock)
	t.prompt, t.started, t.result.ID = prompt, started, asked.ID
	s.turn.Store(t)
	s.asides.nudge()
	s.hooksBeginTurn()
	return subagent.WithTasks(ctx, t.tasks), t, err
}

// newTurn wires the loop and the gate to the session.
func (s *Session) newTurn(clock *limits.Clock) *turn {
	s.outcome.turns++
	t := &turn{worker: worker{s: s, place: s.place}, number: s.outcome.turns, clock: clock, schema: s.schema}
	t.tasks = subagent.NewTasks(t.delegate)
	t.Agent, t.Account = s.agent, s.account(limits.New(s.promptBudget, s.place.guardrails.InForce().Caps()))
	t.Guidance, t.Incoming, t.NearCap = t.lateGuidance(&s.place.guide.briefing), t.incoming, t.nearCap
	t.More = t.awaitNews
	t.Gate = &gate.Gate{
		Tools: s.place.tools, Policy: s.place.policy, Approver: s.desk, Masker: s.masker, Log: s.log, Emit: s.emit,
		Audit: t.audit, Review: t.review, Keep: s.keepApproval, BeforeChange: s.place.aroundChange,
		Screens: s.guidanceScreens(),
	}
	t.watch = s.guard(&t.Turn, "")
	return t
}

// awaitNews holds a turn whose agent has answered until it has heard of its tasks,
// and of the background commands whose notices it asked for.
func (t *turn) awaitNews(ctx context.Context) (more bool, err error) {
	inbox := t.s.inbox
	arrived := func() bool { return t.takeSteering(ctx) || inbox.HasNews() }
	more, err = t.tasks.Await(ctx, inbox.Changed(), arrived)
	if more || err != nil {
		return more, err
	}
	return t.place.shell.Await(ctx, inbox.Changed(), arrived)
}

func (s *Session) account(budget *limits.Budget) *loop.Account {
	return &loop.Account{Budget: budget, Log: s.log, Masker: s.masker, Emit: s.emit, Recorder: s.recorder}
}

func (t *turn) nearCap() (string, bool) {
	for _, near := range []func() (string, bool){t.Account.Budget.NearCap, t.clock.NearCap, t.s.clock.NearCap} {
		if left, ok := near(); ok {
			return left, true
		}
	}
	return "", false
}

func (t *turn) audit(entry audit.Entry) error {
	if t.s.audit == nil {
		return nil
	}
	entry.SessionID, entry.Workspace, entry.Turn = t.s.ID(), t.s.place.dir, t.number
	return t.s.audit.Write(entry)
}

func (s *Session) keepApproval(decision streamio.Decision, rules []string) error {
	if decision == streamio.Always {
		return s.place.settings.SaveApproval(rules...)
	}
	return s.log.Append(transcript.Entry{Grant: rules})
}
