package session

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/answer"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// Fetch implements [ext.Control].
func (t *turn) Fetch(ctx context.Context, call *model.Call) (tool.Result, error) {
	return t.Gate.Fetch(ctx, call)
}

// Ask implements [ext.Control].
func (t *turn) Ask(ctx context.Context, step ext.Step) (string, []byte, error) {
	var overridden scope.Scope
	defer overridden.Close()
	if err := t.override(&overridden, step.Overrides, step.Trusted); err != nil {
		return "", nil, err
	}
	var value json.RawMessage
	t.Answer = ""
	t.Checks = nil
	if step.Schema != nil {
		t.Checks = check.Checks{answer.Check(step.Schema, &value)}
	}
	if err := t.enterEpoch(); err != nil {
		return "", nil, err
	}
	// If calls are open, an earlier run has put this step already.
	if len(t.log.State().Open) == 0 {
		if err := t.pose(ctx, step); err != nil {
			return "", nil, err
		}
	}
	err := t.Run(ctx)
	if err != nil {
		_ = t.session.Features.Publish(ctx, ext.StepFailed{Agent: t.agent})
		err = &ext.StepError{Err: err}
	}
	return t.Answer, value, err
}

// pose adds a step's prompt to the conversation.
func (t *turn) pose(ctx context.Context, step ext.Step) error {
	message, err := t.compose(&streamio.User{Text: step.Text})
	if err != nil {
		return err
	}
	if err := t.screenPrompt(ctx, step.Text, message); err != nil {
		return err
	}
	if step.Schema != nil {
		addNote(message, answer.Demand(step.Schema, t.workspace.Masker))
	}
	return t.log.Append(transcript.Entry{Message: message})
}

// Pass implements [ext.Control].
func (t *turn) Pass(ctx context.Context, call *model.Call, of tool.Tool, last check.Check) gate.Outcome {
	own := *t.Gate
	own.Checks = append(slices.Clip(own.Checks), last)
	own.Tools, _ = gate.NewToolbox([]tool.Tool{of}) // One name cannot clash.
	outcome := own.Pass(ctx, call)
	if outcome.Denial != nil {
		t.Denials(*outcome.Denial)
	}
	return outcome
}

// Conclude implements [ext.Control].
func (t *turn) Conclude(ctx context.Context, end ext.Conclusion) error {
	err := end.Err
	t.Answer = ""
	if !end.FromCommand {
		t.Answer = end.Output
	} else if err == nil {
		t.Answer, err = t.Censor.Text(ctx, end.Output, true)
	}
	if err != nil {
		return err
	}
	t.holdAnswerToAll()

	// The agent has not seen the commands. It hears of them only if it has more to do.
	masker := t.workspace.Masker
	unheard := []*model.Message{model.UserText(masker.Mask(t.seam.Program.Report()))}
	t.Incoming = func(ctx context.Context) []*model.Message {
		messages := append(unheard, t.incoming(ctx)...)
		unheard = nil
		return messages
	}
	var misfit error
	if t.schema != nil {
		unheard = append(unheard, model.Note(answer.Demand(t.schema, masker)))
		_, misfit = t.schema.Find(t.Answer)
	}
	if err := t.enterEpoch(); err != nil {
		return err
	}
	// Open calls are an earlier run's, whose agent a check had sent back.
	if misfit != nil || len(t.log.State().Open) > 0 {
		return t.Run(ctx)
	}
	return t.Turn.Conclude(ctx)
}
