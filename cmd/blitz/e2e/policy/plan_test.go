package policy_test

import (
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func propose(plan string) bt.Reply { return bt.Call("exit_plan_mode", bt.Args{"plan": plan}) }

func answer(live *bt.Live, text string) {
	live.Send(&streamio.Answer{ID: bt.Next[*streamio.Question](live).ID, Answer: []string{text}})
}

func TestAPlanIsRevisedApprovedAndCarriedOutInOneTurn(t *testing.T) {
	p := project(t, nil)
	p.Script(propose("First idea"), bt.Write("early", "x").After("make it smaller"), propose("Smaller idea").After("plan mode"),
		bt.Write("late", "x").After("approved"), bt.Say("Done."))
	live := p.Drive("--plan", "--allow", "write")
	live.Send(&streamio.User{Text: "Do it."})
	answer(live, "make it smaller")
	answer(live, "execute")
	result := live.Finish().Want(streamio.Success)
	wantDenials(t, result, "plan mode")
	wantFiles(t, p, map[string]bool{"early": false, "late": true})
	bt.Contains(t, p.Read(".blitz/plans/"+result.SessionID+"-1.md"), "Smaller idea")
}

func TestAnAgentCannotLeavePlanModeByItself(t *testing.T) {
	p := project(t, nil)
	p.Script(propose("An idea"), bt.Write("edited", "x"), bt.Say("Done."))
	wantDenials(t, p.Exec("--plan", "--allow", "write", "Do it.").Want(streamio.Success), "plan mode")

	live := p.Drive("--plan", "--allow", "write, exit_plan_mode")
	live.Send(&streamio.User{Text: "Do it."})
	wantDenials(t, live.Finish().Want(streamio.Success), "plan mode")
	wantFiles(t, p, map[string]bool{"edited": false})
}

func TestPlanReviewAlwaysPlansEachPromptAndThenRestoresTheMode(t *testing.T) {
	p := project(t, nil)
	p.Settings("[blitz]\nplan_review = 'always'\npermission_mode = 'accept-edits'")
	p.Script(bt.Write("early", "x"), propose("An idea"), bt.Write("approved", "x"), bt.Say("Done."), bt.Write("next", "x"), bt.Say("Done."))
	live := p.Drive()
	live.Send(&streamio.User{Text: "Do it."})
	answer(live, "execute")
	live.Send(&streamio.User{Text: "And more."})
	live.Finish().Want(streamio.Success, streamio.Success)
	wantFiles(t, p, map[string]bool{"early": false, "approved": true, "next": false})
}

func TestPlanReviewNeverOffersNoReview(t *testing.T) {
	p := project(t, nil)
	p.Script(bt.Say("Done."))
	tools := func() string {
		live := p.Drive("--plan")
		return strings.Join(bt.One[*streamio.Session](live.Finish()).Tools, " ")
	}
	bt.Contains(t, tools(), "exit_plan_mode")
	p.Settings("plan_review = 'never'")
	bt.Lacks(t, tools(), "exit_plan_mode")
}
