// Package dialog lets the main agent put questions and plans to the user, and
// tells it when plan mode is on.
package dialog

import (
	"context"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

// Feature adds ask_user_question and exit_plan_mode, where someone could answer.
func Feature() ext.Feature {
	// What the conversation has been told outlasts a move.
	toldPlan := false
	open := func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		p := &planning{workspace: w, session: s, told: &toldPlan}
		return ext.Parts{Tools: p.tools, System: p.system, News: p.news, Observe: p.observe}, nil
	}
	return ext.Feature{Tools: []string{"ask_user_question", "exit_plan_mode"}, Open: open}
}

type planning struct {
	workspace *workspace.Workspace
	session   *ext.Session
	// told is whether the agent last heard that plan mode is on.
	told *bool
}

func (p *planning) canReview() bool {
	return p.session.CanAsk && p.workspace.Settings.PlanReview != "never"
}

func (p *planning) tools(agent ext.Agent) (tools []tool.Tool) {
	if agent.Depth() > 0 || !p.session.CanAsk {
		return nil
	}
	tools = append(tools, ask(p.session.Requests).AsInert())
	if p.canReview() {
		tools = append(tools, exitPlan(p.session.Requests, p.approved).AsInert())
	}
	return tools
}

// system tells a sub-agent, whose mode never changes.
func (p *planning) system(agent ext.Agent) string {
	if agent.Depth() > 0 && agent.Policy().Mode() == permission.Plan {
		return "\n\nYou may read, but change nothing."
	}
	return ""
}

// news tells the main agent when plan mode has been switched on or off. The
// tools stay the same, so the provider's cache does too.
func (p *planning) news(agent ext.Agent) []*model.Message {
	isOn := agent.Policy().Mode() == permission.Plan
	if agent.Depth() > 0 || isOn == *p.told {
		return nil
	}
	*p.told = isOn
	text := "Plan mode is on: read, but change nothing. If the task needs changes, answer with your plan."
	if !isOn {
		text = "Plan mode is off: you may change things now."
	} else if p.canReview() {
		text = "Plan mode is on: read, but change nothing. If the task needs changes, put your plan to the user with exit_plan_mode."
	}
	return []*model.Message{model.Note(text)}
}

func (p *planning) observe(_ context.Context, event ext.Event) error {
	policy := p.workspace.Policy
	switch event := event.(type) {
	case ext.Rewound:
		*p.told = false
	case ext.TurnOpened:
		// An earlier run's last command may have told it so.
		last := p.session.Log.State().LastTurn().Prompt.Overrides
		if event.Turn.Number == 1 && event.Turn.Prompt != nil && last != nil && last.Mode == string(permission.Plan) {
			*p.told = true
		}
	case ext.Composed:
		always := p.workspace.Settings.PlanReview == "always" && p.session.CanAsk
		if always && !ext.IsWakeUp(event.Turn.Prompt) && policy.Mode() != permission.Plan {
			policy.Switch(permission.Plan) // An approved plan switches back.
		}
	}
	return nil
}

// approved leaves plan mode, saves the plan, and returns what the agent is told.
func (p *planning) approved(plan string, acceptEdits bool) string {
	w := p.workspace
	if acceptEdits {
		w.Policy.SetMode(permission.AcceptEdits)
	} else {
		w.Policy.EndPlan()
	}
	*p.told = false
	_ = p.session.StorePolicy() // After a failed write, the turn's next one fails too.
	w.Notice("mode", "the plan was approved; the permission mode is "+string(w.Policy.Mode()))

	const approved = "The user approved the plan. Carry it out now."
	name, err := p.save(plan)
	if err != nil {
		w.Notice("plan", "the plan could not be saved: "+err.Error())
		return approved
	}
	return approved + " It is saved as " + name + "."
}

func (p *planning) save(plan string) (name string, _ error) {
	for n := 1; ; n++ {
		path, err := p.workspace.Files.Resolve(fmt.Sprintf(".blitz/plans/%s-%d.md", p.session.ID(), n), safefs.Write)
		if err != nil {
			return "", err
		}
		if _, err := path.Stat(); err != nil {
			return path.Name, safefs.Apply(safefs.Change{Path: path, Data: []byte(strings.TrimSpace(plan) + "\n")})
		}
	}
}
