package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/streamio"
)

// planNotes tells the agent when plan mode has been switched on or off. The
// tools stay the same, so the provider's cache does too.
func (s *Session) planNotes() []string {
	planning := s.place.policy.Mode() == permission.Plan
	if planning == s.toldPlan {
		return nil
	}
	s.toldPlan = planning
	switch {
	case !planning:
		return []string{"Plan mode is off: you may change things now."}
	case s.canAsk() && s.place.settings.PlanReview != "never":
		return []string{"Plan mode is on: read, but change nothing. If the task needs changes, put your plan to the user with exit_plan_mode."}
	}
	return []string{"Plan mode is on: read, but change nothing. If the task needs changes, answer with your plan."}
}

// startInPlanMode applies plan_review = "always", where someone can review.
func (s *Session) startInPlanMode(prompt *streamio.User) {
	policy := s.place.policy
	if s.place.settings.PlanReview == "always" && s.canAsk() && !isWakeUp(prompt) && policy.Mode() != permission.Plan {
		s.afterPlan = policy.Mode()
		policy.SetMode(permission.Plan)
	}
}

// planApproved leaves plan mode and saves the plan.
func (s *Session) planApproved(ctx context.Context, plan string, acceptEdits bool) string {
	policy := s.place.policy
	if acceptEdits {
		policy.SetMode(permission.AcceptEdits)
	} else if policy.Mode() == permission.Plan {
		mode, _ := permission.ParseMode(string(s.afterPlan))
		policy.SetMode(mode)
	}
	s.toldPlan = false
	_ = recordPolicy(s) // After a failed write, the turn's next one fails too.
	s.notice("mode", "the plan was approved; the permission mode is "+string(policy.Mode()))

	const approved = "The user approved the plan. Carry it out now."
	for n := 1; ; n++ {
		path, err := s.place.files.Resolve(fmt.Sprintf(".blitz/plans/%s-%d.md", s.ID(), n), safefs.Write)
		if err == nil {
			if _, err := path.Stat(); err == nil {
				continue
			}
			err = safefs.Apply(safefs.Change{Path: path, Data: []byte(strings.TrimSpace(plan) + "\n")})
		}
		if err != nil {
			tool.ScopeOf(ctx).Emit(&streamio.Notice{Code: "plan", Text: "the plan could not be saved: " + err.Error()})
			return approved
		}
		return approved + " It is saved as " + path.Name + "."
	}
}

const reviewCriterion = `A coding agent that nobody watches wants to make the tool call. Pass it if it is an ordinary step towards what the user asked for.
Fail it if it could destroy data that cannot be rebuilt, send code or secrets elsewhere, change shared or production systems, weaken security, or run code fetched from an unknown source, unless the user asked for exactly that.`

// review is auto mode's stand-in for the user. It sees the user's words and the
// agent's calls, but no tool output, which is where planted text would be.
func (t *turn) review(ctx context.Context, asked *streamio.ApprovalRequest) (allow bool, reason string, err error) {
	auto := t.s.place.settings.Permissions.Auto
	reviewer, err := t.s.judgeMeter(auto.Model)
	if err != nil {
		return false, "", err
	}
	criterion := reviewCriterion + "\nThe workspace is " + t.s.place.dir + "."
	if auto.Environment != "" {
		criterion += "\nWhat the user trusts: " + auto.Environment
	}
	state := t.s.log.State()
	var prompts, calls strings.Builder
	for _, turn := range state.Turns[max(len(state.Turns)-3, 0):] {
		prompts.WriteString(model.Excerpt(turn.Prompt.Message.Text(), 4000) + "\n\n")
	}
	for _, message := range state.Messages[max(len(state.Messages)-20, 0):] {
		for _, call := range message.Calls() {
			fmt.Fprintf(&calls, "%s %s\n", call.Name, model.Excerpt(string(call.Args), 200))
		}
	}
	call := asked.Tool + " " + string(asked.Args)
	if asked.Diff != "" {
		call = asked.Tool + " " + asked.Detail + "\n" + asked.Diff
	}
	verdict, err := judge.Decide(ctx, t.Account.OneOff(reviewer, "judge"), criterion,
		judge.Material{Label: "the user's latest requests", Text: prompts.String()},
		judge.Material{Label: "the agent's recent calls", Text: calls.String()},
		judge.Material{Label: "the tool call", Text: call})
	if err == nil && verdict.Pass && verdict.Partial {
		err = errors.New("the call is too large to review whole")
	}
	return verdict.Pass, verdict.Reason, err
}
