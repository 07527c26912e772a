package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/feature/guard"
	"github.com/blitz-runner/blitz/runner/feature/verify"
	"github.com/blitz-runner/blitz/runner/feature/workflow"
	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// A turn is one prompt and all the work on it.
type turn struct {
	// worker holds the [loop.Turn], which takes the steps.
	worker
	// prompt is nil for a turn that an earlier run began.
	prompt  *streamio.User
	started time.Time
	number  int
	clock   *limits.Clock
	schema  *schema.Schema
	watch   *guard.Watch
	// verifier is set once the turn is in the transcript.
	verifier *verify.Verifier
	// recorded says that the turn is in the transcript.
	recorded bool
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
	// steeredWords are the texts of all that have joined it.
	steeredWords []string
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
	ctx = t.warmSandbox(ctx)
	if t.workflow != nil {
		return t.runWorkflow(ctx)
	}
	return t.Turn.Run(ctx)
}

// dropOverrides ends those of the prompt's command, if it has any.
func (t *turn) dropOverrides() {
	if t.restore != nil {
		t.restore()
	}
}

// warmSandbox gets ready for the first command while the model thinks. In a pool
// that time is the other runs', and many never run a command.
func (t *turn) warmSandbox(ctx context.Context) context.Context {
	if t.s.config.Pool != nil {
		return ctx
	}
	box := t.s.place.sandbox
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { box.Warm() }})
}

// wrapUp stops the work and stores what it did. It returns how the turn ends.
func (t *turn) wrapUp(err error) error {
	s := t.s
	t.clock.Stop()
	// After the last turn, commands end first: the result then covers all that they did.
	if s.endsRun(err) || s.inbox.Drained() {
		s.place.endProcesses()
	}
	notKept := s.keepWork(&t.result)
	s.announceBlockedWork()
	notListed := t.recordChangedChecks(s.ctx)
	err = cmp.Or(err, notKept, notListed)
	if t.recorded {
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
	result.LeftOut = t.result.LeftOut
	result.ChecksChanged = t.result.ChecksChanged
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
