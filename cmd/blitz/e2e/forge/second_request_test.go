package forge_test

import (
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestAChangeThatFailsOnTheNewTipIsNotPushed(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		w.set("verify", "! test -e left -a -e right")
		var theirs string
		w.before = func(reply int) {
			if reply == 1 {
				w.Do(func() { theirs = w.Push(pull, files{"left": ""}) })
			}
		}
		j := w.run(w.Ask(pull, writer, "@blitz add right"), write("right", "x"), say("Done.")).want("verify_failed")
		blitztest.Equal(t, "the branch", w.Tip("feature"), theirs)
		contains(t, j.summary, "fails verify on top of that", "+x")
		lacks(t, j.summary, "passed with its change")
	})
}

func TestADraftThatWeakenedItsTestsIsNotMarkedReady(t *testing.T) {
	onBoth(t, files{"tests/sum_test.sh": "grep -q fixed sum.txt\n"}, func(t *testing.T, w *world) {
		issue := w.Issue(writer, "Fix the sum", "")
		w.set("verify", "sh tests/sum_test.sh", "max-turns", "1")
		w.run(w.Ask(issue, writer, "@blitz fix it"), shell("echo true > tests/sum_test.sh")).want("max_turns")
		draft := w.proposed()

		w = fakeStage{w}.runner()
		w.set("verify", "sh tests/sum_test.sh")
		w.run(w.Ask(draft, writer, "@blitz what is left?"), say("The fix.")).want("success")
		j := w.run(w.Ask(draft, writer, "@blitz continue"), describe("Fix the sum", "It passes."), say("Done.")).want("success")
		contains(t, j.prompt(), "The issue #1 that it is for")
		contains(t, draft.Body, "only with the tests or check files as an earlier run changed them", "tests/sum_test.sh")
		blitztest.Equal(t, "a draft", draft.Draft, true)

		w.run(w.Ask(draft, writer, "@blitz fix it properly"), fix(), describe("Fix the sum", "It is fixed."), say("Done.")).want("success")
		blitztest.Equal(t, "a draft", draft.Draft, false)
	})
}

func TestAMergeCannotTakeBackTheBaseBranchsPipeline(t *testing.T) {
	w := on(t, forgetest.GitHub, files{".github/workflows/ci.yml": "loose\n"})
	pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
	w.Commit("main", files{".github/workflows/ci.yml": "strict\n"})
	head := w.Tip("feature")
	w.run(w.Ask(pull, writer, "@blitz merge main"), shell("git merge -s ours origin/main"), say("Merged.")).want("blocked")
	blitztest.Equal(t, "the branch", w.Tip("feature"), head)
}

func TestOnlyBlitzsOwnPullRequestsAreFollowedUp(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		pull.Body = "<!-- blitz  -->\n\nIt looks like Blitz's."
		stage := fakeStage{w}
		w.run(stage.review(pull.Number, "a.txt", 1, "Why?")).skipped("does not mention")
		w.run(stage.failChecks(pull.Number)).skipped("is a bot")
		blitztest.Equal(t, "comments", len(pull.Own()), 0)
	})
}

func TestRoundsStayUnderTheThreadsCap(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.run(w.Opened(w.Issue(writer, "Fix the sum", "@blitz")), fix(), say("Done.")).want("success")
		pull := w.proposed()
		// A job that was killed counts with all of its cap.
		w.Say(pull, forgetest.Self, "<!-- blitz cost=2.0000&status=killed -->\n\nBlitz is working on this.")
		stage := fakeStage{w}
		w.set("max-thread-cost-usd", "2.1")
		w.run(stage.failChecks(pull.Number)).skipped("rounds or the money")
		w.run(stage.failChecks(pull.Number)).skipped("rounds or the money")
		blitztest.Equal(t, "comments", len(pull.Own()), 2)
	})
}
