package dialog

import (
	"context"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

// The answers to a plan. Any other is feedback for a revision.
const (
	execute      = "execute"
	acceptEdits  = "execute with accept-edits"
	keepPlanning = "keep planning"
)

// exitPlan returns the tool that puts a plan to the user. approved leaves plan
// mode, and returns what the agent is told.
func exitPlan(user asker, approved func(plan string, acceptEdits bool) string) tool.Tool {
	const description = "Put a plan, in Markdown, to the user. Use it to leave plan mode, or before large or risky work."
	const schema = `{"type":"object","properties":{"plan":{"type":"string"}},"required":["plan"]}`
	return tool.New("exit_plan_mode", description, schema, func(args struct {
		Plan string `json:"plan"`
	},
	) (*tool.Action, error) {
		title, _, _ := strings.Cut(strings.TrimSpace(args.Plan), "\n")
		return &tool.Action{Detail: title, Run: func(ctx context.Context) (tool.Result, error) {
			answers, err := user.Ask(ctx, &streamio.Question{
				Question: args.Plan + "\n\nCarry out this plan? Any other answer is feedback for a revision.",
				Options:  []string{execute, acceptEdits, keepPlanning},
			})
			if unanswered(err) {
				return tool.Result{}, fmt.Errorf("%w, so the plan is not approved; give it as your answer", err)
			}
			if err != nil {
				return tool.Result{}, err
			}
			answer := strings.TrimSpace(strings.Join(answers[0], "\n"))
			switch choice := strings.ToLower(answer); choice {
			case execute, acceptEdits:
				return tool.Result{Output: approved(args.Plan, choice == acceptEdits)}, nil
			case keepPlanning, "":
				return tool.Result{Output: "Not approved: the user wants to keep planning. Change nothing."}, nil
			}
			return tool.Result{Output: "Not approved. Revise the plan and put it again. The user says: " + answer}, nil
		}}, nil
	})
}
