package hook

import (
	"context"
	"fmt"

	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/permission"
)

// A question is a hook's prompt, which a model holds each event against.
type question struct {
	prompt string
	judge  judge.Func
}

func (q question) Handle(ctx context.Context, event Event) (Reply, error) {
	material := judge.Material{Label: "the tool call", Text: event.Tool + " " + string(event.Args)}
	moment := "A coding agent is about to make the tool call."
	switch event.Name {
	case PromptSubmit:
		material = judge.Material{Label: "the prompt", Text: event.Prompt}
		moment = "A coding agent is about to be given the prompt."
	case Stop:
		material = judge.Material{Label: "the answer", Text: event.Result}
		moment = "A coding agent is about to stop, with the answer."
	}
	criterion := fmt.Sprintf("%s Its workspace is %s. Fail it if the user's policy denies it or is not met, and pass it otherwise. The policy:\n%s", moment, event.Workspace, q.prompt)
	verdict, err := q.judge.Whole(ctx, criterion, material)
	switch {
	case err != nil:
		return Reply{}, err
	case !verdict.Passes():
		return Reply{Decision: permission.Deny, Reason: verdict.Reason}, nil
	case event.Name == PermissionRequest:
		return Reply{Decision: permission.Allow, Reason: verdict.Reason}, nil
	}
	return Reply{}, nil // To find nothing wrong is not to approve.
}
