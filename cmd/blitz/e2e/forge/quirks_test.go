package forge_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestAComparisonThatTakesTooLongStillGivesTheMergeBase(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.Fault = func(call *forgetest.Call, _ http.Header) (int, bool) {
		if strings.Contains(call.Route, "/compare/") && !call.URL.Query().Has("page") {
			call.Refusal = "Server Error: Sorry, this diff is taking too long to generate."
			return http.StatusUnprocessableEntity, false
		}
		return 0, false
	}
	pull := w.Pull(writer, "feature", files{"a.txt": "added\n"})
	contains(t, w.run(w.Pushed(pull, writer), reviewed()...).want("success").prompt(), "+1 added")
}

func TestAFindingInAnOversizedDiffLeavesTheOthersOnTheirLines(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	pull := w.Pull(writer, "feature", files{"a.txt": "a\n", "long.txt": strings.Repeat("x\n", 20_001), "wide.txt": strings.Repeat("x", 501<<10)})
	w.run(w.Pushed(pull, writer), reviewed(finding("a.txt", 1, "Small", nil), finding("long.txt", 1, "Long", nil), finding("wide.txt", 1, "Wide", nil))...).want("incomplete")
	blitztest.Equal(t, "inline comments", len(inline(pull)), 1)
	contains(t, reviews(pull)[0].Body, "Long", "Wide")
}

func TestTheLastCallOfARateLimitDoesNotEndTheJob(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.Fault = func(_ *forgetest.Call, header http.Header) (int, bool) {
		header.Set("X-RateLimit-Remaining", "0")
		header.Set("X-RateLimit-Reset", "99999999999")
		return 0, false
	}
	w.run(w.Ask(w.Issue(writer, "Broken", ""), writer, "@blitz why?"), say("Because.")).want("success")
}

func TestGitLabGetsNoSuggestionThatItWouldApplyToTooFewLines(t *testing.T) {
	w := on(t, forgetest.GitLab, nil)
	pull := w.Pull(writer, "feature", files{"a.txt": numbered(1, 120)})
	ending := func(line int) args {
		return finding("a.txt", line, "Long", args{"start_line": 1, "suggestion": "short"})
	}
	w.run(w.Pushed(pull, writer), reviewed(ending(101), ending(102))...).want("success")
	contains(t, inline(pull)[0].Body, "```suggestion:-100+0\nshort")
	contains(t, inline(pull)[1].Body, "```\nshort")
}

func TestAPipelineThatStartsBeforeGitLabHasTheDiffWaitsForIt(t *testing.T) {
	w := on(t, forgetest.GitLab, nil)
	pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
	w.Push(pull, files{"a.txt": "newest\n"})
	w.Unprepared = 2
	contains(t, w.run(w.Pushed(pull, writer), reviewed()...).want("success").prompt(), "+1 newest")
}

func TestALabelThatIsOlderThanGitLabsFirstDiffReviewsOnlyAnOwnBranch(t *testing.T) {
	w := on(t, forgetest.GitLab, nil)
	opened := func(author string) forgetest.Event {
		pull := w.Issue(author, "Change the widget", "")
		pull.Branch = author
		pull.Base = "main"
		pull.Fork = author == stranger
		event := w.Label(pull, writer, "blitz")
		w.Push(pull, files{"a.txt": "a\n"})
		return event
	}
	w.run(opened(writer), reviewed()...).want("success")
	contains(t, w.run(opened(stranger)).want("error").summary, "ask again")
}

func TestAPersonsUnsubmittedReviewIsNotRead(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
	draft := w.Say(pull, forgetest.Self, "A private draft")
	draft.Review = true
	draft.Pending = true
	lacks(t, w.run(w.Pushed(pull, writer), reviewed()...).want("success").prompt(), "private draft")
}

func TestTheAnswerOutlastsTheDeletionOfItsCommentAndDiscussion(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		question := w.Say(pull, writer, "@blitz why?")
		question.Path = "a.txt"
		question.New = 1
		w.before = func(int) { w.Do(func() { pull.Comments = nil }) }
		w.run(w.Commented(pull, question), say("Because.")).want("success")
		contains(t, w.status(pull), "Because.")
	})
}

func TestARateLimitIsNotBlamedOnAPermission(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.Fault = func(call *forgetest.Call, header http.Header) (int, bool) {
		if call.Method != http.MethodPost || !strings.HasSuffix(call.Route, "/pulls") {
			return 0, false
		}
		header.Set("Retry-After", "1800")
		return http.StatusForbidden, false
	}
	issue := w.Issue(writer, "Broken", "")
	w.run(w.Ask(issue, writer, "@blitz fix"), fix(), say("Fixed.")).want("error")
	contains(t, w.status(issue), "rate limit; try again in 30m", "Open the pull request yourself")
	lacks(t, w.status(issue), "permission")
}

func TestADescriptionThatEscapingSwellsStillFits(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.set("prompt", "Fix it.")
	w.run(w.Scheduled(), fix(), describe("Fix", strings.Repeat("<", 20_000)), say("Fixed.")).want("success")
	blitztest.Equal(t, "title", w.proposed().Title, "Fix")
}

func TestGitOutlastsAPassingFault(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	failed := map[string]bool{}
	w.GitFault = func(r *http.Request) int {
		if failed[r.URL.String()] {
			return 0
		}
		failed[r.URL.String()] = true
		return http.StatusBadGateway
	}
	w.set("prompt", "Fix it.")
	w.run(w.Scheduled(), fix(), say("Fixed.")).want("success")
	contains(t, w.file(w.proposed().Branch, "sum.txt"), "fixed")
}

func TestASignedCommitOfManyFilesTakesFewWritesAndOutlastsLostAnswers(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	lost := map[string]bool{}
	w.Fault = func(call *forgetest.Call, _ http.Header) (int, bool) {
		if !strings.Contains(call.Route, "/git/") || lost[call.Route] {
			return 0, false
		}
		lost[call.Route] = true
		return http.StatusBadGateway, true
	}
	w.set("prompt", "Fix it.", "signed-commits", "true")
	w.run(w.Scheduled(), shell(`mkdir new; for i in {1..120}; do printf 'é %s\r\n' $i > new/$i; done; : > new/empty; printf '\xff' > new/byte`), say("Done.")).want("success")
	blitztest.Equal(t, "files", len(strings.Fields(w.Git("ls-tree", "--name-only", w.proposed().Branch+":new"))), 122)
	writes := slices.DeleteFunc(w.Calls, func(call *forgetest.Call) bool { return !strings.Contains(call.Route, "/git/") })
	blitztest.Equal(t, "writes: 2 blobs, 2 trees, the commit and the branch, and one more of each kind", len(writes), 10)
}
