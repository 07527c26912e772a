package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/answer"
	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/internal/terms"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// A task is what a turn is to work on: a prompt, or the stored turn that an
// earlier run left unfinished.
type task struct {
	prompt *streamio.User
	// budget, if set, is the one that the prompt spends.
	budget *limits.Budget
	kept   *terms.Kept
}

// A turn is one prompt and all the work on it.
type turn struct {
	*agent
	task
	// seam is the turn as features see it.
	seam    *ext.Turn
	terms   terms.Terms
	started time.Time
	clock   *limits.Clock
	// schema is what the answer must meet, which may be the prompt's own.
	schema *schema.Schema
	// overrides are those of the prompt's command.
	overrides *transcript.Overrides
	// standingNotes have told the agent of its lists of allowed tools.
	standingNotes []string
	// steering holds the prompts that have joined the turn, until its next step.
	steering []*model.Message
	// unannounced are those of them that are not in the transcript yet.
	unannounced []steer
	// termsStored says that the transcript's latest terms are this turn's, and
	// recorded that the turn has started in it.
	termsStored atomic.Bool
	recorded    bool
	// overridden undoes all that holds for this turn alone.
	overridden scope.Scope
}

// runTurn serves a task and writes its one result.
func (s *Session) runTurn(task task) {
	ctx, served := s.Seam.Inbox.Begin(s.Limits.ctx, task.prompt)
	ctx, t, err := s.openTurn(ctx, task)
	if err == nil {
		err = t.work(ctx)
	}
	err = t.wrapUp(err)
	result := t.resultOf(err)
	last := s.out.end != nil || s.Seam.Inbox.Drained()
	_ = s.Features.Publish(s.Limits.ctx, ext.TurnEnded{Turn: t.seam, Result: result, Err: err, Last: last})
	s.serveUrgent()

	s.out.urgent.serving.Lock()
	s.turn.Store(nil)
	s.out.urgent.serving.Unlock()
	s.out.complete = s.Seam.Inbox.Drained()
	// Until the driver can have seen the result, an interrupt is not meant for the next prompt.
	served()
	s.out.report(result, err)
}

// openTurn makes a new turn the running one, also if it fails. The context ends
// at the turn's own deadline.
func (s *Session) openTurn(ctx context.Context, task task) (context.Context, *turn, error) {
	t := &turn{task: task, terms: s.terms, started: time.Now()}
	result := &streamio.Result{}
	remedy := "raise " + s.Limits.spelling.OfPrompt("timeout")
	if task.kept != nil {
		t.terms = task.kept.Over(s.terms)
		s.Limits.prompt = s.Limits.forKept(t.terms, s.Log.State().Spend)
		remedy = "the unfinished turn had that limit; give --timeout to allow more"
	} else {
		t.terms.Limits = task.prompt.Limits
		result.ID = task.prompt.ID
		if !ext.IsWakeUp(task.prompt) {
			s.Limits.prompt = cmp.Or(task.budget, s.Limits.forPrompt(task.prompt.Limits))
		}
	}
	t.schema = t.terms.Schema
	ctx, t.clock = limits.WithTimeout(ctx, time.Duration(t.terms.Limits.Timeout), remedy)

	// The turn is built from the files and the servers' tools as they are now.
	var unreadable error
	if !s.conversation.filesFresh {
		unreadable = s.Features.Reload(ctx, false)
	}
	s.conversation.filesFresh = false
	unprepared := s.Features.Publish(ctx, ext.Preparing{})
	t.agent = s.newMainAgent(s.Features.Within(s.Limits.prompt))
	t.Incoming = t.incoming
	t.Heard = t.heard
	t.More = t.awaitNews
	t.NearCap = t.nearCap
	unequipped := t.equip()

	s.out.turns++
	t.seam = &ext.Turn{Agent: t.agent, Control: t, Number: s.out.turns, Prompt: task.prompt, Budget: t.Account.Budget, Terms: t.terms.Terms, Result: result}
	s.turn.Store(t)
	s.serveUrgent()
	refused := s.Features.Publish(ctx, ext.TurnOpened{Turn: t.seam})
	return ctx, t, cmp.Or(unreadable, unprepared, unequipped, refused)
}

// work takes the turn from its prompt to an answer that has passed the checks.
func (t *turn) work(ctx context.Context) (err error) {
	defer recoverAs(&err)
	defer t.overridden.Close()
	defer t.scope.Close()
	if err := t.takeOwnProfile(); err != nil {
		return err
	}
	if t.prompt != nil && t.prompt.NoReply {
		return t.addMessage(ctx)
	}
	if err := t.start(ctx); err != nil {
		return err
	}
	// The sandbox gets ready while the model thinks. In a pool that time is the
	// other runs', and many never run a command.
	if t.session.Options.Models.Pool == nil {
		warm := func(httptrace.WroteRequestInfo) { t.workspace.Sandbox.Warm() }
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: warm})
	}
	if t.seam.Program != nil {
		return t.seam.Program.Run(ctx)
	}
	return t.attempt(ctx)
}

// recoverAs makes even a fault of Blitz's own end in a result.
func recoverAs(err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("internal error: %v", fault)
	}
}

// holdAnswerToAll sets what the turn's last answer must pass.
func (t *turn) holdAnswerToAll() {
	t.Checks = slices.Clone(t.checks)
	t.seam.Result.StructuredResult = nil
	if t.schema != nil {
		t.Checks = append(t.Checks, answer.Check(t.schema, &t.seam.Result.StructuredResult))
		t.Reminder = "Your next answer must meet the JSON Schema too."
	}
}

func (t *turn) nearCap() (string, bool) {
	for _, near := range []func() (string, bool){t.Account.Budget.NearCap, t.clock.NearCap, t.session.Limits.clock.NearCap} {
		if left, ok := near(); ok {
			return left, true
		}
	}
	return "", false
}

// wrapUp stops the work and stores what it did. It returns how the turn ends.
func (t *turn) wrapUp(err error) error {
	s := t.session
	ctx := s.Limits.ctx
	t.clock.Stop()
	// After the last turn, commands end first: the result then covers all that they did.
	if t.endsRun(err) || s.Seam.Inbox.Drained() {
		t.workspace.Stop()
	}
	notKept := t.workspace.KeepWork(ctx, t.seam.Result)
	err = cmp.Or(err, notKept)
	if t.recorded {
		refused := s.Features.Publish(ctx, ext.WorkKept{Turn: t.seam})
		err = cmp.Or(err, refused)
		ended := s.newResult(err)
		outcome := &transcript.Outcome{Error: ended.Error, Verified: t.seam.Result.Verified, FilesChanged: t.seam.Result.FilesChanged}
		notEnded := s.Log.Append(transcript.Entry{End: ended.Status, Outcome: outcome})
		err = cmp.Or(err, notEnded)
	}
	if t.endsRun(err) {
		s.out.end = err
	}
	return err
}

// endsRun reports whether no turn may follow this one, which ended with err.
func (t *turn) endsRun(err error) bool {
	run := t.session.Limits
	// A request left for a resumed run would be lost if another turn began.
	_, pending := errors.AsType[*request.Pending](err)
	stopped := run.ctx.Err() != nil && errors.Is(err, context.Cause(run.ctx))
	return pending || stopped || run.Budget.RanOut(err) || t.log.Err() != nil
}

// resultOf completes what the features have collected.
func (t *turn) resultOf(err error) *streamio.Result {
	collected := t.seam.Result
	totals := t.Account.Budget.Totals()
	result := t.session.newResult(err)
	result.Turn = t.seam.Number
	result.ID = collected.ID
	result.Result = t.Answer
	result.DurationMS = time.Since(t.started).Milliseconds()
	result.CostUSD = totals.CostUSD()
	result.Usage = totals.TurnUsage
	result.FilesChanged = collected.FilesChanged
	result.LeftOut = collected.LeftOut
	result.Denials = append(result.Denials, t.Denials()...)
	result.Steered = collected.Steered
	result.Verified = collected.Verified
	result.ChecksChanged = collected.ChecksChanged
	if err == nil {
		result.StructuredResult = collected.StructuredResult
	}
	return result
}

// StorePolicy records a change to the mode or the rules of the running turn, if there is one.
func (s *Session) StorePolicy() error {
	if t := s.turn.Load(); t == nil || !t.termsStored.Load() {
		return nil
	}
	stored := s.Log.State().LastTurn().Terms
	terms.StorePolicy(s.Workspace, &stored)
	return s.Log.Append(transcript.Entry{Terms: &stored})
}
