package runner

import (
	"context"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/feature/goal"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// takeGoal ties the session's goal to a turn that is in the transcript. A
// resumed turn keeps the goal that it had, unless this run has another.
func (t *turn) takeGoal(resumed bool) error {
	s := t.s
	if resumed && s.goal.Condition() == "" {
		if err := s.goal.Set(s.log.State().LastTurn().Goal, false); err != nil {
			return asUsageError(err)
		}
	}
	condition := s.goal.Condition()
	if condition == "" {
		return nil
	}
	if err := s.log.Append(transcript.Entry{Goal: &condition}); err != nil {
		return err
	}
	// A judge that cannot be had must not be found out after the work is paid for.
	judging, err := s.judgeMeter("")
	if err == nil {
		err = judging.Check(t.Account.Budget)
	}
	if err != nil {
		return asUsageError(fmt.Errorf("the goal's judge: %w", err))
	}
	return nil
}

// goalNotes tells the agent of a goal that it has not heard of in this turn.
func (t *turn) goalNotes() []string {
	condition, told := t.s.goal.Condition(), t.toldGoal
	if t.toldGoal = condition; condition == told || condition == "" {
		return nil
	}
	return []string{"The work is done only when this holds, which a judge will check against your calls and their results: " + condition}
}

// checkGoal reads the goal anew each time, since a command may set or clear it during the turn.
func (t *turn) checkGoal(ctx context.Context, answer string) error {
	s, condition := t.s, t.s.goal.Condition()
	if condition == "" {
		return nil
	}
	evidence := []judge.Material{
		{Label: "the user's request", Text: model.Excerpt(s.log.State().LastTurn().Prompt.Message.Text(), 4000)},
		{Label: "the latest calls and their results", Text: goal.Work(s.log.Messages())},
		{Label: "the files that this turn changed", Text: model.Excerpt(strings.Join(s.place.changes.SoFar(ctx), "\n"), 4000)},
		{Label: "the agent's answer", Text: answer},
	}
	if t.workflow != nil {
		evidence = append(evidence, judge.Material{Label: "the workflow's steps", Text: t.workflow.Report()})
	}
	for _, check := range t.result.Verified {
		evidence = append(evidence, judge.Material{Label: "a command that passed after the answer", Text: check.Command})
	}
	reason, err := goal.Decide(ctx, s.judge, condition, evidence...)
	if err == nil {
		s.goal.Met(condition)
		s.notice("goal", "the goal is met: "+reason)
	}
	return err
}

func (s *Session) goalCommand(_ context.Context, args string) (string, any, error) {
	if args != "" {
		if strings.EqualFold(args, "clear") {
			args = ""
		}
		err := s.goal.Set(s.masker.Mask(args), false)
		if err == nil && s.turn.Load() != nil {
			err = s.log.Append(transcript.Entry{Goal: new(s.goal.Condition())})
		}
		if err != nil {
			return "", nil, err
		}
	}
	now := s.goalStatus()
	if now.Goal == "" {
		return "There is no goal.", now, nil
	}
	return fmt.Sprintf("Goal: %s\nUntil it is met, the agent is %s.", now.Goal, now.bounds()), now, nil
}

// goalStatus is the goal, and what bounds the work on it in the running turn or
// else in the next.
type goalStatus struct {
	Goal        string  `json:"goal"`
	Rounds      int     `json:"rounds"`
	CostLeftUSD float64 `json:"cost_left_usd"`
	StepsLeft   int     `json:"steps_left"`
}

func (s *Session) goalStatus() goalStatus {
	var budget *limits.Budget
	if t := s.turn.Load(); t != nil {
		budget = t.Account.Budget
	} else {
		budget = limits.New(s.newPromptBudget(streamio.Limits{}), s.place.guardrails.InForce().Caps())
	}
	cost, steps := budget.Left()
	return goalStatus{Goal: s.goal.Condition(), Rounds: goal.Rounds, CostLeftUSD: cost.USD(), StepsLeft: steps}
}

func (g goalStatus) bounds() string {
	return fmt.Sprintf("sent back up to %d times a prompt, with %s and %s left", g.Rounds, limits.USD(g.CostLeftUSD), spelling.Count(g.StepsLeft, "step"))
}
