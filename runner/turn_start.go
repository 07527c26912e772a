package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// start makes the turn the transcript's latest, and settles what its answer must pass.
func (t *turn) start(ctx context.Context) (err error) {
	if err := t.s.checkSandbox(); err != nil {
		return err
	}
	if err := t.s.config.verifyTerms().Validate(); err != nil {
		return asUsageError(err)
	}
	if _, err := t.s.setUp(ctx); err != nil {
		return err
	}
	resumed := t.prompt == nil
	if resumed {
		err = t.resume(ctx)
	} else {
		err = t.recordPrompt(ctx)
	}
	if err != nil {
		return err
	}
	t.recorded = true
	t.verifier = t.newVerifier()
	t.Checks = t.checks()
	if !resumed && len(t.s.log.State().Turns) == 1 {
		if status := t.place.gitStatus(ctx, t.s.config.Env); status != "" {
			t.s.inbox.Note(status)
		}
	}
	t.s.place.sandbox.SearchAgain()
	return t.takeGoal(resumed)
}

// checkSandbox ends a turn whose commands or checks would be refused, before anything is spent on it.
func (s *Session) checkSandbox() error {
	err := s.place.sandbox.Check()
	switch {
	case err == nil:
		return nil
	case len(s.config.Verify) > 0:
		return streamio.Fail(streamio.Failed, "%w", err)
	case !slices.Contains(s.place.tools.Names, "run_shell_command"):
		return nil
	}
	if _, denied := s.place.policy.Denied(permission.Effect{Command: "true"}); denied {
		return nil
	}
	return streamio.Fail(streamio.Failed, "%w; --deny 'shell(*)' works without commands", err)
}

// recordPrompt puts a new prompt into the transcript.
func (t *turn) recordPrompt(ctx context.Context) error {
	s := t.s
	prompt, err := t.expand(ctx, t.prompt)
	if err != nil {
		return asUsageError(err)
	}
	if err := cmp.Or(t.useSchema(ctx, prompt.JSONSchema), s.models.meter.Check(t.Account.Budget), s.enterEpoch()); err != nil {
		return err
	}
	message, err := t.firstMessage(ctx, prompt)
	if err != nil {
		return err
	}
	s.startInPlanMode(prompt)
	if err := loop.CloseCalls(s.log); err != nil {
		return err
	}
	defer s.termsTurn.Store(t)
	return s.log.Append(transcript.Entry{Turn: &transcript.Prompt{
		ID: prompt.ID, Message: message, Schema: s.masker.MaskJSON(prompt.JSONSchema), Overrides: t.overrides, Workflow: t.stored, Terms: termsOf(t),
	}})
}

// firstMessage is the expanded prompt as the model gets it: screened, with what
// it mentions and with the schema of the answer.
func (t *turn) firstMessage(ctx context.Context, expanded *streamio.User) (*model.Message, error) {
	message, err := t.s.compose(expanded)
	if err != nil {
		return nil, asUsageError(err)
	}
	screened := expanded
	if t.workflow != nil { // Its message leaves the arguments out.
		screened = t.prompt
	}
	if err := t.screenPrompt(ctx, screened, message); err != nil {
		return nil, err
	}
	if err := t.attach(ctx, t.prompt, message); err != nil {
		return nil, err
	}
	if t.schema != nil && t.workflow == nil {
		message.Blocks = append(message.Blocks, model.Block{Text: "\n\n" + t.schemaNote()})
	}
	return message, nil
}

// resume takes up the latest stored turn.
func (t *turn) resume(ctx context.Context) error {
	state := t.s.log.State()
	stored := state.LastTurn().Prompt
	t.result.ID = stored.ID
	if err := t.s.models.meter.Check(t.Account.Budget); err != nil {
		return err
	}
	if err := t.s.log.Append(transcript.Entry{Terms: termsOf(t)}); err != nil {
		return err
	}
	t.s.termsTurn.Store(t)
	if stored.Workflow != nil {
		return t.resumeWorkflow(ctx, state.LastTurn())
	}
	if !state.Waiting() {
		t.s.inbox.Note("The last run stopped before the task was done. Go on with it.")
	}
	if err := cmp.Or(t.useSchema(ctx, stored.Schema), t.adopt(stored.Overrides, false)); err != nil {
		return err
	}
	if t.schema != nil && stored.Schema == nil { // The flag may differ from the last run's.
		t.s.inbox.Note(t.schemaDemand())
	}
	return t.s.enterEpoch()
}
