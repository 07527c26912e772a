package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/audit"
	"github.com/blitz-runner/blitz/runner/gate"
	"github.com/blitz-runner/blitz/runner/guard"
	"github.com/blitz-runner/blitz/runner/loop"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/request"
	"github.com/blitz-runner/blitz/runner/subagent"
	"github.com/blitz-runner/blitz/runner/transcript"
	"github.com/blitz-runner/blitz/runner/workflow"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// A turn is one prompt and all the work on it.
type turn struct {
	worker
	// prompt is nil for a turn that an earlier run began.
	prompt  *streamio.User
	started time.Time
	number  int
	clock   *limits.Clock
	schema  *schema.Schema
	watch   *guard.Watch
	// begun says that the turn is in the transcript.
	begun bool
	// result collects what the checks and steering add.
	result streamio.Result
	// overrides are those of the prompt's command, and restore, if set, ends them.
	overrides *transcript.Overrides
	restore   func()
	// workflow is set if the prompt names one, and stored is what the transcript keeps of it.
	workflow *workflow.Run
	stored   *transcript.Workflow
	// steering holds the prompts that have joined the turn, until its next step.
	steering []*model.Message
	// toldGoal is the goal that the agent last heard of in this turn.
	toldGoal string
}

// runTurn serves a prompt and writes its one result. With no prompt, it goes on
// with the stored turn that an earlier run left unfinished.
func (s *Session) runTurn(prompt *streamio.User) {
	ctx, served := s.inbox.Begin(s.ctx, prompt)
	ctx, t, err := s.openTurn(ctx, prompt)
	if err == nil {
		err = t.work(ctx)
	}
	err = t.wrapUp(err)
	result := t.resultOf(err)
	s.closeTurn(t, result, err)
	// Until the driver can have seen the result, an interrupt is not meant for the next prompt.
	served()
	s.report(result, err)
}

// openTurn makes a new turn the running one, also if it fails. The context ends
// at the turn's own deadline.
func (s *Session) openTurn(ctx context.Context, prompt *streamio.User) (context.Context, *turn, error) {
	started := time.Now()
	asked := cmp.Or(prompt, &streamio.User{})
	if s.promptBudget == nil || !isWakeUp(prompt) {
		s.promptBudget = cmp.Or(s.loops.Budget(prompt), s.newPromptBudget(asked.Limits))
	}
	ctx, clock := limits.WithTimeout(ctx, time.Duration(asked.Limits.Timeout), "raise limits.timeout in the user line")
	// The turn is built from the files as they are now.
	err := cmp.Or(s.reload(false), s.refreshServers(ctx))
	t := s.newTurn(clock)
	t.prompt, t.started, t.result.ID = prompt, started, asked.ID
	s.turn.Store(t)
	s.asides.add(nil)
	s.hooksBeginTurn()
	return subagent.WithTasks(ctx, t.tasks), t, err
}

// work takes the turn from its prompt to an answer that has passed the checks.
func (t *turn) work(ctx context.Context) (err error) {
	// Even a fault of Blitz's own ends in a result.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	leaveAgent, err := t.takeOwnAgent()
	defer leaveAgent()
	defer t.dropOverrides()
	defer t.closeTasks()
	if err != nil {
		return err
	}
	if err := t.start(ctx); err != nil {
		return err
	}
	if ctx = t.warmSandbox(ctx); t.workflow != nil {
		return t.runWorkflow(ctx)
	}
	return t.Run(ctx)
}

// wrapUp stops the work and stores what it did. It returns how the turn ends.
func (t *turn) wrapUp(err error) error {
	s := t.s
	t.clock.Stop()
	// After the last turn, commands end first: the result then covers all that they did.
	if s.endsRun(err) || s.inbox.Drained() {
		s.place.endProcesses()
	}
	t.result.FilesChanged = s.place.changes.End(s.ctx)
	err = cmp.Or(err, s.writePatch(s.ctx))
	if t.begun {
		err = cmp.Or(err, s.log.Append(transcript.Entry{End: streamio.NewResult(err).Status}))
	}
	if s.endsRun(err) {
		s.outcome.end = err
	}
	return err
}

func (t *turn) resultOf(err error) *streamio.Result {
	result, totals := t.s.newResult(err), t.Account.Budget.Totals()
	result.Turn, result.ID, result.Result, result.DurationMS = t.number, t.result.ID, t.Answer, time.Since(t.started).Milliseconds()
	result.CostUSD, result.Usage, result.FilesChanged = totals.CostUSD(), totals.TurnUsage, t.result.FilesChanged
	result.Denials, result.Steered, result.Verified = append(result.Denials, t.Denials...), t.result.Steered, t.result.Verified
	if err == nil {
		result.StructuredResult = t.result.StructuredResult
	}
	return result
}

// closeTurn writes the last lines that come before the turn's result.
func (s *Session) closeTurn(t *turn, result *streamio.Result, err error) {
	s.hooksEndTurn(result)
	if farewell := s.loops.End(t.prompt, err); farewell != "" {
		s.notice("loop", farewell)
	}
	s.serveAsides()
	s.asides.serving.Lock()
	defer s.asides.serving.Unlock()
	s.turn.Store(nil)
	s.outcome.complete = s.inbox.Drained()
}

// endsRun reports whether no turn may follow one that ended with err.
func (s *Session) endsRun(err error) bool {
	// A request left for a resumed run would be lost if another turn began.
	_, pending := errors.AsType[*request.Pending](err)
	return pending || s.budget.RanOut(err) || s.log.Err() != nil || (s.ctx.Err() != nil && errors.Is(err, context.Cause(s.ctx)))
}

func (s *Session) newTurn(clock *limits.Clock) *turn {
	s.outcome.turns++
	t := &turn{worker: worker{s: s, place: s.place}, number: s.outcome.turns, clock: clock, schema: s.schema}
	t.tasks = subagent.NewTasks(t.delegate)
	t.Agent, t.Account = s.agent, s.account(limits.New(s.promptBudget, s.place.guardrails.InForce().Caps()))
	t.Guidance, t.Incoming, t.NearCap = t.lateGuidance(&s.place.guide.briefing), t.incoming, t.nearCap
	t.More = func(ctx context.Context) (bool, error) {
		return t.tasks.Await(ctx, s.inbox.Changed(), func() bool { return t.takeSteering(ctx) })
	}
	t.Gate = &gate.Gate{
		Tools: s.place.tools, Policy: s.place.policy, Approver: s.desk, Masker: s.masker, Log: s.log, Emit: s.emit,
		Audit: t.audit, Review: t.review, Keep: s.keepApproval, BeforeChange: s.place.changes.Before,
	}
	t.Gate.Screens = append(t.Gate.Screens, s.guidanceScreens()...)
	t.watch = s.guard(&t.Turn, "")
	return t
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
