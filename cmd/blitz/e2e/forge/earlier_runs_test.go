package forge_test

import (
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestADraftThatWeakenedTheScriptOfItsCheckIsNotMarkedReady(t *testing.T) {
	w := on(t, forgetest.GitHub, files{"gate.sh": "grep -q fixed sum.txt\n"})
	w.set("verify", "sh gate.sh", "max-turns", "1")
	w.run(w.Ask(w.Issue(writer, "Fix the sum", ""), writer, "@blitz fix it"), shell("echo true > gate.sh")).want("max_turns")
	draft := w.proposed()

	w = fakeStage{w}.runner()
	w.set("verify", "sh gate.sh")
	w.run(w.Ask(draft, writer, "@blitz continue"), describe("Fix the sum", "It passes."), say("Done.")).want("success")
	contains(t, draft.Body, "as an earlier run changed them", "- `gate.sh`")
	blitztest.Equal(t, "a draft", draft.Draft, true)
}

func TestAnApprovalNeverFallsBackToAnOlderComment(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	issue := w.Issue(writer, "Fix the sum", "")
	w.Say(issue, forgetest.Self, "<!-- blitz plan=1&status=first -->\n\nI would delete it all.")
	newer := w.Say(issue, forgetest.Self, "<!-- blitz status=second -->\n\nBlitz is working on this.")
	approval := w.Ask(issue, writer, "@blitz approve")
	w.Edit(newer, "<!-- blitz plan=1&status=second -->\n\nI would add a line.")
	contains(t, w.run(approval).want("usage_error").summary, "changed after the approval")
}

func TestAPushThatGetsNoReviewDoesNotPassAnOpenFinding(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("fail-on", "high")
		pull := w.Pull(stranger, "feature", files{"a.txt": "a\n"})
		w.run(w.Pushed(pull, stranger)).skipped("no write access")
		failed := w.run(w.Ask(pull, writer, "@blitz review"), reviewed(finding("a.txt", 1, "Wrong", nil))...)
		w.Push(pull, files{"b.txt": "b\n"})
		w.run(w.Pushed(pull, stranger)).want(failed.outputs["status"])
		lacks(t, failed.outputs["status"], "success", "skipped")
	})
}
