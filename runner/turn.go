package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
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
	number int
	clock  *limits.Clock
	schema *schema.Schema
	watch  *guard.Watch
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
	// toldGoal is the goal that the agent last heard of in this turn.
	toldGoal string
}

// runTurn serves a prompt and writes its one result. With no prompt, it goes on
// with the stored turn that an earlier run left unfinished.
func (s *Session) runTurn(prompt *streamio.User) {
	started := time.Now()
	ctx, end := s.inbox.Begin(s.ctx, prompt)
	var own streamio.Limits
	if prompt != nil {
		own = prompt.Limits
	}
	if s.promptBudget == nil || !isWakeUp(prompt) {
		s.promptBudget = cmp.Or(s.loops.Budget(prompt), s.newPromptBudget(own))
	}
	ctx, clock := limits.WithTimeout(ctx, time.Duration(own.Timeout), "raise limits.timeout in the user line")
	defer clock.Stop()
	// The turn is built from the files as they are now.
	err := cmp.Or(s.reload(false), s.refreshServers(ctx))
	t := s.newTurn(clock)
	s.turn.Store(t)
	s.asides.add(nil)
	s.hooksBeginTurn()

	if prompt != nil {
		t.result.ID = prompt.ID
	}
	if err == nil {
		err = t.run(subagent.WithTasks(ctx, t.tasks), prompt)
	}
	end()

	// After the last turn, commands end first: the result then covers all that they did.
	if s.endsRun(err) || s.inbox.Drained() {
		s.place.endProcesses()
	}
	files := s.place.changes.End(s.ctx)
	err = cmp.Or(err, s.writePatch(s.ctx))
	if t.begun {
		err = cmp.Or(err, s.log.Append(transcript.Entry{End: streamio.NewResult(err).Status}))
	}
	if s.endsRun(err) {
		s.outcome.end = err
	}

	result, totals := s.newResult(err), t.Account.Budget.Totals()
	result.Turn, result.ID, result.Result, result.DurationMS = t.number, t.result.ID, t.Answer, time.Since(started).Milliseconds()
	result.CostUSD, result.Usage, result.FilesChanged = totals.CostUSD(), totals.TurnUsage, files
	result.Denials, result.Steered, result.Verified = append(result.Denials, t.Denials...), t.result.Steered, t.result.Verified
	if err == nil {
		result.StructuredResult = t.result.StructuredResult
	}
	s.hooksEndTurn(result)
	if farewell := s.loops.End(prompt, err); farewell != "" {
		s.notice("loop", farewell)
	}
	s.serveAsides()
	s.asides.serving.Lock()
	s.turn.Store(nil)
	s.asides.serving.Unlock()
	s.report(result, err)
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
		return t.tasks.Await(ctx, s.inbox.Changed(), func() bool { return s.inbox.HasPrompt(true) })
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

func (t *turn) run(ctx context.Context, prompt *streamio.User) (err error) {
	// Even a fault of Blitz's own ends in a result.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	restore, err := t.takeOwnAgent()
	defer func() {
		if t.closeTasks(); t.restore != nil {
			t.restore()
		}
		restore()
	}()
	if err != nil {
		return err
	}
	if prompt == nil {
		err = t.resume()
	} else {
		err = t.begin(ctx, prompt)
	}
	if err != nil {
		return err
	}
	t.begun, t.Checks = true, t.checks()
	t.s.place.sandbox.SearchAgain()
	if err := t.takeGoal(prompt == nil); err != nil {
		return err
	}
	// While the model thinks, there is time to get ready for the first command. In
	// a pool that time is the other runs', and many never run a command.
	if t.s.config.Pool == nil {
		box := t.s.place.sandbox
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { box.Warm() }})
	}
	if t.workflow != nil {
		return t.runWorkflow(ctx)
	}
	return t.Run(ctx)
}

// begin puts a new prompt into the transcript.
func (t *turn) begin(ctx context.Context, prompt *streamio.User) error {
	s := t.s
	typed := prompt
	prompt, err := t.expand(ctx, prompt)
	if err != nil {
		return asUsageError(err)
	}
	if err := cmp.Or(t.useSchema(prompt.JSONSchema), s.models.meter.Check(t.Account.Budget), s.enterEpoch()); err != nil {
		return err
	}
	message, err := s.compose(prompt)
	if err != nil {
		return asUsageError(err)
	}
	screened := prompt
	if t.workflow != nil { // Its message leaves the arguments out.
		screened = typed
	}
	if err := t.admit(ctx, screened, message); err != nil {
		return err
	}
	if err := t.attach(ctx, typed, message); err != nil {
		return err
	}
	s.startInPlanMode(prompt)
	if t.schema != nil && t.workflow == nil {
		message.Blocks = append(message.Blocks, model.Block{Text: "\n\n" + schemaNote(t.schema)})
	}
	if err := loop.CloseCalls(s.log); err != nil {
		return err
	}
	return s.log.Append(transcript.Entry{Turn: &transcript.Prompt{ID: prompt.ID, Message: message, Schema: prompt.JSONSchema, Overrides: t.overrides, Workflow: t.stored}})
}

// resume takes up the latest stored turn.
func (t *turn) resume() error {
	state := t.s.log.State()
	stored := state.LastTurn().Prompt
	t.result.ID = stored.ID
	if stored.Workflow != nil {
		return t.resumeWorkflow(state.LastTurn())
	}
	if !state.Waiting() {
		t.s.inbox.Note("The last run stopped before the task was done. Go on with it.")
	}
	if err := cmp.Or(t.useSchema(stored.Schema), t.adopt(stored.Overrides, false)); err != nil {
		return err
	}
	if t.schema != nil && stored.Schema == nil { // The flag may differ from the last run's.
		t.s.inbox.Note(schemaDemand(t.schema))
	}
	return t.s.enterEpoch()
}

func (t *turn) useSchema(own []byte) (err error) {
	if own == nil {
		return nil
	}
	if t.schema, err = schema.Compile(own); err != nil {
		return streamio.Fail(streamio.UsageError, "json_schema: %w", err)
	}
	return nil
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
