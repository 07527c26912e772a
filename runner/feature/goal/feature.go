package goal

import (
	"context"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// Feature holds each turn to the session's goal. standing, if set, is one for every turn.
func Feature(standing string) ext.Feature {
	goal := &Goal{}
	isSet := false
	return ext.Feature{Open: func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		if !isSet {
			if err := goal.Set(w.Masker.Mask(standing), true); err != nil {
				return ext.Parts{}, err
			}
			isSet = true
		}
		o := &opened{goal: goal, workspace: w, session: s}
		return ext.Parts{
			Observe:  o.observe,
			News:     o.news,
			Checks:   o.checks,
			Status:   o.status,
			Commands: []ext.Command{{Name: "goal", Usage: "[CONDITION|clear]", Help: "Show or set what must hold before a turn succeeds.", Light: true, Run: o.command}},
		}, nil
	}}
}

// opened is the goal in one workspace.
type opened struct {
	goal      *Goal
	workspace *workspace.Workspace
	session   *ext.Session
	// told is the condition that the agent last heard of in this turn.
	told string
}

// observe ties the goal to a turn that is in the transcript. A resumed turn keeps
// the goal that it had, unless this run has another.
func (o *opened) observe(_ context.Context, event ext.Event) error {
	if _, ok := event.(ext.Rewound); ok {
		o.told = ""
	}
	started, ok := event.(ext.TurnStarted)
	if !ok {
		return nil
	}
	log := o.session.Log
	if started.Turn.Prompt == nil && o.goal.Condition() == "" {
		if err := o.goal.Set(log.State().LastTurn().Goal, false); err != nil {
			return streamio.AsUsageError(err)
		}
	}
	condition := o.goal.Condition()
	o.told = ""
	// A goal is for the whole of a workflow, and no step should set out to meet it.
	if started.Turn.Program != nil {
		o.told = condition
	}
	if condition == "" {
		return nil
	}
	if err := log.Append(transcript.Entry{Goal: &condition}); err != nil {
		return err
	}
	// A judge that cannot be had must not be found out after the work is paid for.
	if err := o.session.CheckJudge(); err != nil {
		return streamio.AsUsageError(fmt.Errorf("the goal's judge: %w", err))
	}
	return nil
}

// news tells the main agent of a goal that it has not heard of in this turn.
func (o *opened) news(agent ext.Agent) []*model.Message {
	condition := o.goal.Condition()
	if agent.Depth() > 0 || condition == o.told {
		return nil
	}
	o.told = condition
	if condition == "" {
		return nil
	}
	return []*model.Message{model.Note("The work is done only when this holds, which a judge will check against your calls and their results: " + condition)}
}

func (o *opened) checks(agent ext.Agent) []check.Check {
	if agent.Depth() > 0 {
		return nil
	}
	return []check.Check{{Name: "goal", At: check.Answer, Decide: o.decide, Retries: Rounds}}
}

// decide reads the goal anew each time, since a command may set or clear it during the turn.
func (o *opened) decide(ctx context.Context, answer check.Subject) (check.Verdict, error) {
	condition := o.goal.Condition()
	if condition == "" {
		return check.Verdict{}, nil
	}
	turn := o.session.Turn()
	log := o.session.Log
	evidence := []judge.Material{
		{Label: "the user's request", Text: model.Excerpt(log.State().LastTurn().Prompt.Message.Text(), 4000)},
		{Label: "the latest calls and their results", Text: Work(log.Messages())},
		{Label: "the files that this turn changed", Text: model.Excerpt(strings.Join(o.workspace.Changes.SoFar(ctx), "\n"), 4000)},
		{Label: "the agent's answer", Text: answer.Text},
	}
	if turn.Program != nil {
		evidence = append(evidence, judge.Material{Label: "the workflow's steps", Text: turn.Program.Report()})
	}
	for _, passed := range turn.Result.Verified {
		evidence = append(evidence, judge.Material{Label: "a command that passed after the answer", Text: passed.Command})
	}
	verdict, err := Decide(ctx, o.session.Judge(""), condition, evidence...)
	if verdict.Passes() {
		o.goal.Met(condition)
		turn.Notice("goal", "the goal is met: "+verdict.Reason)
	}
	return verdict, err
}

func (o *opened) command(_ context.Context, args string) (string, any, error) {
	if args != "" {
		if strings.EqualFold(args, "clear") {
			args = ""
		}
		err := o.goal.Set(o.workspace.Masker.Mask(args), false)
		if err == nil && o.session.Turn() != nil {
			err = o.session.Log.Append(transcript.Entry{Goal: new(o.goal.Condition())})
		}
		if err != nil {
			return "", nil, err
		}
	}
	now := o.standing()
	if now.Goal == "" {
		return "There is no goal.", now, nil
	}
	return fmt.Sprintf("Goal: %s\nUntil it is met, the agent is %s.", now.Goal, now.bounds()), now, nil
}

func (o *opened) status(status *ext.Status) {
	if now := o.standing(); now.Goal != "" {
		status.Data["goal"] = now
		status.Add("Goal", fmt.Sprintf("%s (%s)", prose.OneLine(now.Goal), now.bounds()))
	}
}

// A standing is the goal, and what bounds the work on it in the running turn or else in the next.
type standing struct {
	Goal        string  `json:"goal"`
	Rounds      int     `json:"rounds"`
	CostLeftUSD float64 `json:"cost_left_usd"`
	StepsLeft   int     `json:"steps_left"`
}

func (o *opened) standing() standing {
	cost, steps := o.session.Budget().Left()
	return standing{Goal: o.goal.Condition(), Rounds: Rounds, CostLeftUSD: cost.USD(), StepsLeft: steps}
}

func (s standing) bounds() string {
	return fmt.Sprintf("sent back up to %d times a prompt, with %s and %s left", s.Rounds, limits.USD(s.CostLeftUSD), spelling.Count(s.StepsLeft, "step"))
}
