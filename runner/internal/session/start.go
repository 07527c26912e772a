package session

import (
	"context"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/answer"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/internal/terms"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// start makes the turn the transcript's latest. It spends nothing on the agent.
func (t *turn) start(ctx context.Context) (err error) {
	if err := t.checkSandbox(); err != nil {
		return err
	}
	if _, err := t.workspace.SetUp(ctx, t.terms.Setup, t.terms.ConfineSetup); err != nil {
		return err
	}
	if t.kept != nil {
		err = t.resume(ctx)
	} else {
		err = t.recordPrompt(ctx)
	}
	if err != nil {
		return err
	}
	t.recorded = true
	t.workspace.Sandbox.SearchAgain()
	return t.session.Features.Publish(ctx, ext.TurnStarted{Turn: t.seam})
}

// checkSandbox ends a turn whose commands or checks would be refused, before anything is spent on it.
func (t *turn) checkSandbox() error {
	err := t.workspace.Sandbox.Check()
	switch {
	case err == nil:
		return nil
	case len(t.terms.Verify) > 0:
		return streamio.Fail(streamio.Failed, "%w", err)
	case !t.Gate.Tools.Has("run_shell_command"):
		return nil
	}
	if _, denied := t.workspace.Policy.Denied(permission.Effect{Command: "true"}); denied {
		return nil
	}
	return streamio.Fail(streamio.Failed, "%w; --deny 'shell(*)' works without commands", err)
}

// recordPrompt puts a new prompt into the transcript.
func (t *turn) recordPrompt(ctx context.Context) error {
	prompt, err := t.expand(ctx)
	if err != nil {
		return streamio.AsUsageError(err)
	}
	if err := t.useSchema(ctx, prompt.JSONSchema); err != nil {
		return err
	}
	if err := t.Agent.Meter.Check(t.Account.Budget); err != nil {
		return err
	}
	if err := t.enterEpoch(); err != nil {
		return err
	}
	message, err := t.compose(prompt)
	if err != nil {
		return streamio.AsUsageError(err)
	}
	stored := &transcript.Prompt{ID: prompt.ID, Message: message, Schema: t.workspace.Masker.MaskJSON(prompt.JSONSchema), Overrides: t.overrides}
	screened := prompt
	if program := t.seam.Program; program != nil {
		stored.Workflow = program.Stored
		screened = t.prompt // Its message leaves the arguments out.
	}
	if !ext.IsWakeUp(prompt) {
		if err := t.screenPrompt(ctx, screened.Text, message); err != nil {
			return err
		}
	}
	if err := t.session.Features.Publish(ctx, ext.Composed{Turn: t.seam, Message: message}); err != nil {
		return err
	}
	if t.schema != nil && t.seam.Program == nil {
		addNote(message, answer.Demand(t.schema, t.workspace.Masker))
	}
	if err := loop.CloseCalls(t.log); err != nil {
		return err
	}
	stored.Terms = t.storedTerms()
	defer t.termsStored.Store(true)
	if err := t.log.Append(transcript.Entry{Turn: stored}); err != nil {
		return err
	}
	t.announcePrompt(t.prompt, message, false)
	return nil
}

// addMessage puts a prompt that wants no reply into the conversation. It starts no
// turn in the transcript, where a success would vouch for the failed turns before it.
func (t *turn) addMessage(ctx context.Context) error {
	message, err := t.compose(t.prompt)
	if err != nil {
		return streamio.AsUsageError(err)
	}
	if err := t.screenPrompt(ctx, t.prompt.Text, message); err != nil {
		return err
	}
	if err := loop.CloseCalls(t.log); err != nil {
		return err
	}
	if err := t.log.Append(transcript.Entry{Message: message}); err != nil {
		return err
	}
	t.announcePrompt(t.prompt, message, true)
	return nil
}

// expand returns the prompt that "/name args" stands for. Any other is returned as it is.
func (t *turn) expand(ctx context.Context) (*streamio.User, error) {
	// A turn that news has started goes on with the last prompt's work, within the same bounds.
	if ext.IsWakeUp(t.prompt) {
		return t.prompt, t.Adopt(t.log.State().LastTurn().Prompt.Overrides, false)
	}
	found, args, err := t.session.Features.Invocation(t.prompt)
	if err != nil {
		return nil, err
	}
	if found != nil {
		return found.Expand(ctx, t.seam, args)
	}
	if name, _, ok := ext.SplitInvocation(t.prompt.Text); ok && !t.prompt.Literal {
		t.Notice("no_command", "/"+name+" is no prompt command or skill, and a prompt runs no built-in command, so the model gets it as text")
	}
	return t.prompt, nil
}

// resume takes up the latest stored turn.
func (t *turn) resume(ctx context.Context) error {
	state := t.log.State()
	stored := state.LastTurn()
	t.seam.Result.ID = stored.Prompt.ID
	t.workspace.Changes.Resume()
	if err := t.Agent.Meter.Check(t.Account.Budget); err != nil {
		return err
	}
	if err := t.log.Append(transcript.Entry{Terms: t.storedTerms()}); err != nil {
		return err
	}
	t.termsStored.Store(true)
	if err := t.useSchema(ctx, stored.Prompt.Schema); err != nil {
		return err
	}
	if stored.Prompt.Workflow != nil {
		return t.session.Features.Publish(ctx, ext.Resuming{Turn: t.seam, Stored: stored})
	}
	notes := t.session.Seam.Inbox
	if !state.Waiting() {
		notes.Note("The last run stopped before the task was done. Go on with it.")
	}
	if err := t.Adopt(stored.Prompt.Overrides, false); err != nil {
		return err
	}
	// The flag may differ from the last run's.
	if t.schema != nil && stored.Prompt.Schema == nil {
		notes.Note(answer.Demand(t.schema, t.workspace.Masker))
	}
	return t.enterEpoch()
}

func (t *turn) useSchema(ctx context.Context, own []byte) (err error) {
	if own != nil {
		t.schema, err = answer.Compile(ctx, "json_schema", func() (*schema.Schema, error) { return schema.Compile(own) })
	}
	return err
}

func (t *turn) storedTerms() *transcript.Terms {
	run := t.session.Limits
	inForce := t.terms
	inForce.Limits = terms.Tighter(run.Run, t.terms.Limits)
	return inForce.Stored(t.workspace, run.prompt, t.log.State().Spend)
}
