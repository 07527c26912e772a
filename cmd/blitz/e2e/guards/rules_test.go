//go:build unix

package guards_test

import (
	"testing"

	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func rule(front string) files {
	return files{".agents/rules/tested.md": file(front, "The answer says how the change was tested.")}
}

const revise = "when: after_agent; action: revise # block, warn or revise; order: 10 # gates run by order; agents: [coder] # none: every agent"

func TestARuleSeesTheChangesAndSendsTheAgentBack(t *testing.T) {
	p := project(t, rule(revise), write("a.txt"), say("Done."), say("FAIL: no test is named").After("+new line"), say("Ran make test.").After("no test is named"), say("PASS"))
	same(t, p.Exec("--permission-mode", "accept-edits", "Go on.").Want(streamio.Success).Result, "Ran make test.")
}

func TestARuleSendsTheAgentBackTwiceAtMost(t *testing.T) {
	out := project(t, rule(revise), say("1"), say("FAIL: no"), say("2"), say("FAIL: no"), say("3"), say("FAIL: no")).Exec("Go on.")
	same(t, out.Want(streamio.Success).Result, "3")
	contains(t, out.Notices(), "after 2 revisions")
}

func TestWhatAFailedRuleDoes(t *testing.T) {
	t.Run("block before", func(t *testing.T) {
		result := project(t, rule("when: before_agent; action: block"), say("FAIL: too vague")).Exec("Go on.").WantCode(4).Want(streamio.Blocked)
		contains(t, result.Error, "rule tested: too vague")
	})
	t.Run("block after", func(t *testing.T) {
		same(t, project(t, rule("when: after_agent; action: block"), say("Done."), say("FAIL: no")).Exec("Go on.").Want(streamio.Blocked).Result, "Done.")
	})
	t.Run("revise before", func(t *testing.T) {
		project(t, rule("when: before_agent; action: revise"), say("FAIL: too vague"), say("Which?").After("too vague")).Exec("Go on.").Want(streamio.Success)
	})
	t.Run("warn", func(t *testing.T) {
		out := project(t, rule("when: after_agent"), say("Done."), say("FAIL: no test")).Exec("Go on.")
		out.Want(streamio.Success)
		contains(t, out.Notices(), "rule: the rule tested: no test")
	})
	t.Run("no verdict", func(t *testing.T) {
		out := project(t, rule("when: before_agent; action: revise"), say("Hard to say."), say("Done.")).Exec("Go on.")
		out.Want(streamio.Success)
		contains(t, out.Notices(), "could not be checked")
	})
	t.Run("no verdict on a rule that blocks", func(t *testing.T) {
		out := project(t, rule("when: after_agent; action: block"), say("Done."), say("Hard to say.")).Exec("Go on.")
		contains(t, out.Want(streamio.Blocked).Error, "could not be checked")
	})
	t.Run("a broken file that blocks", func(t *testing.T) {
		result := project(t, rule("when: later; action: Block"), say("Done.")).Exec("Go on.").Want(streamio.UsageError)
		contains(t, result.Error, "tested.md:2")
		same(t, result.Usage.ModelCalls, 0)
	})
	t.Run("a broken file", func(t *testing.T) {
		out := project(t, rule("when: later"), say("Done.")).Exec("Go on.")
		out.Want(streamio.Success)
		contains(t, out.Notices(), "file_ignored", "tested.md:2")
	})
}

func TestRulesRunByOrderForTheirAgentsUntilOneBlocks(t *testing.T) {
	p := project(t, files{
		".agents/rules/a.md": file("when: before_agent; order: 30", "Never reached."),
		".agents/rules/b.md": file("when: before_agent; order: 20; action: block", "The second."),
		".claude/rules/c.md": file("when: before_agent; order: 3", "The first."),
		".blitz/rules/d.md":  file("when: before_agent; agents: qa, docs", "For others."),
	})
	server := serve(t, p, modeltest.Say("FAIL: warned"), modeltest.Say("FAIL: blocked"))
	p.Exec("Go on.").Want(streamio.Blocked)
	contains(t, server.Requests()[0].System, "The first.")
	contains(t, server.Requests()[1].System, "The second.")
}
