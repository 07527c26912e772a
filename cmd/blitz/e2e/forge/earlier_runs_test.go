package forge_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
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
		failed := w.run(w.Ask(pull, writer, "@blitz review"), reviewed(finding("a.txt", 1, "Wrong", nil))...)
		w.Push(pull, files{"b.txt": "b\n"})
		w.run(w.Pushed(pull, stranger)).want(failed.outputs["status"])
		lacks(t, failed.outputs["status"], "success", "skipped")
	})
}

func TestFailOnPassesNoCommitThatWasNotReviewed(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("fail-on", "high")
		pull := w.Pull(stranger, "feature", files{"a.txt": "a\n"})
		for _, name := range []string{"b.txt", "c.txt"} {
			w.Push(pull, files{name: "new\n"})
			j := w.run(w.Pushed(pull, stranger)).want("error")
			contains(t, j.Stdout+j.Stderr, "no write access", "@blitz review")
			w.run(w.Ask(pull, writer, "@blitz review"), looksGood()...).want("success")
			w.run(w.Pushed(pull, stranger)).skipped("no write access")
		}
		draft := w.Pull(writer, "early", files{"d.txt": "d\n"})
		draft.Draft = true
		w.run(w.Pushed(draft, writer)).want("error")
	})
}

func TestWhatAnEarlierStepChangedOutlastsTheCheckout(t *testing.T) {
	for name, inTheWay := range map[string]bool{"beside the commit": false, "in its way": true} {
		t.Run(name, func(t *testing.T) {
			w := on(t, forgetest.GitHub, files{"settings.txt": "committed\n"})
			change := files{"a.txt": "a\n"}
			seen := "an earlier step's"
			if inTheWay {
				seen = "the branch's"
				change["settings.txt"] = seen
			}
			pull := w.Pull(writer, "feature", change)
			w.project.Write("settings.txt", "an earlier step's")
			j := w.run(w.Ask(pull, writer, "@blitz fix it"), read("settings.txt"), fix(), say("Done.")).want("success")
			contains(t, j.heard(), "1\t"+seen)
			blitztest.Equal(t, "the step's file", w.project.Read("settings.txt"), "an earlier step's")
			blitztest.Equal(t, "what was pushed", w.Git("diff", "--name-only", "feature^", "feature"), "sum.txt")
			blitztest.Equal(t, "a fresh clone is mentioned", strings.Contains(j.summary, "fresh clone"), inTheWay)
		})
	}
}

func TestFailOnReviewsBlitzsOwnCommit(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.set("fail-on", "high")
	pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
	w.run(w.Ask(pull, writer, "@blitz fix it"), fix(), say("Done.")).want("success")
	w.run(w.Pushed(pull, writer), looksGood()...).want("success")
}

func TestADraftSaysWhyTheAgentGaveUp(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		giveUp := modeltest.Use("give_up", args{"reason": "The schema is missing.\n\nCloses #77"})
		w.run(w.Ask(w.Issue(writer, "Fix the sum", ""), writer, "@blitz fix it"), fix(), giveUp).want("incomplete")
		contains(t, w.proposed().Body, "a draft because the agent gave up: `The schema is missing.")
		lacks(t, w.proposed().Body, "Closes #77")
	})
}
