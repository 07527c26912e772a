package forge_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func inline(pull *forgetest.Thread) []*forgetest.Comment {
	return slices.DeleteFunc(pull.Own(), func(c *forgetest.Comment) bool { return c.Path == "" })
}

// reviews returns the bodies of reviews, which on GitLab are plain notes.
func reviews(pull *forgetest.Thread) []*forgetest.Comment {
	return slices.DeleteFunc(pull.Own(), func(c *forgetest.Comment) bool { return !strings.Contains(c.Body, "Findings from Blitz's review") })
}

func numbered(from, to int) (text string) {
	for n := from; n <= to; n++ {
		text += fmt.Sprintf("line %d\n", n)
	}
	return text
}

func TestFindingsGoOnTheirLinesAndTheRestInTheBody(t *testing.T) {
	onBoth(t, files{"old name.txt": numbered(1, 40)}, func(t *testing.T, w *world) {
		changed := numbered(1, 4) + "added a\nadded b\n" + numbered(5, 19) + numbered(21, 40)
		pull := w.Pull(writer, "feature", files{"old name.txt": forgetest.Deleted, "new name.txt": changed})
		w.Commit("main", files{"later.txt": "ONLY ON MAIN\n"})
		j := w.run(w.Pushed(pull, writer), reviewed(
			finding("new name.txt", 6, "Added", args{"start_line": 5, "suggestion": "// better\n```"}),
			finding("./new name.txt", 8, "Unchanged", nil),
			finding("old name.txt", 20, "Removed", args{"removed": true, "suggestion": "x"}),
			finding("new name.txt", 22, "Across hunks", args{"start_line": 5, "suggestion": "x"}),
			finding("new name.txt", 39, "Far away", nil),
			finding("sum.txt", 1, "Other file", nil),
		)...).want("success")
		lacks(t, j.prompt(), "ONLY ON MAIN")

		var places []string
		for _, c := range inline(pull) {
			places = append(places, fmt.Sprint(c.Path, " ", c.Old, " ", c.New, " ", strings.Contains(c.Body, "`suggestion")))
		}
		blitztest.Equal(t, "places", strings.Join(places, ", "), "new name.txt 0 6 true, new name.txt 6 8 false, new name.txt 20 0 false, new name.txt 21 22 false")
		if first := inline(pull)[0]; w.Kind == forgetest.GitHub {
			blitztest.Equal(t, "start", first.Start, 5)
			contains(t, first.Body, "````suggestion\n// better\n```\n````")
		} else {
			contains(t, first.Body, "````suggestion:-1+0\n// better\n```\n````")
		}
		blitztest.Equal(t, "reviews", len(reviews(pull)), 1)
		contains(t, reviews(pull)[0].Body, "`new name.txt:39` Far away", "`sum.txt:1` Other file")
		contains(t, w.status(pull), "needs work", "The sum is off.")
	})
}

func TestAPositionThatTheForgeRefusesFallsBackToTheBody(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		refusal := map[forgetest.Kind]int{forgetest.GitHub: http.StatusUnprocessableEntity, forgetest.GitLab: http.StatusBadRequest}[w.Kind]
		for _, status := range []int{refusal, http.StatusInternalServerError} {
			w.Fault = func(call *forgetest.Call, _ http.Header) (int, bool) {
				if body := string(call.Body); strings.Contains(body, `"comments"`) || strings.Contains(body, `"position"`) {
					return status, false
				}
				return 0, false
			}
			pull := w.Pull(writer, fmt.Sprint("feature-", status), files{"a.txt": "a\n"})
			w.run(w.Pushed(pull, writer), reviewed(finding("a.txt", 1, "Wrong", nil))...).want("success")
			contains(t, reviews(pull)[0].Body, "`a.txt:1` Wrong")
		}
	})
}

func TestSeveralPushesShareOneSummaryAndRepeatNoFinding(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{"a.txt": numbered(1, 9)})
		w.run(w.Pushed(pull, writer), reviewed(finding("a.txt", 5, "Off by one", nil), finding("sum.txt", 1, "Stale", nil))...).want("success")
		w.run(w.Pushed(pull, writer)).skipped("already")

		w.Push(pull, files{"b.txt": "b\n"})
		stale := w.Pushed(pull, writer)
		head := w.Push(pull, files{"a.txt": "new\n" + numbered(1, 9)})
		w.run(stale).skipped("a later push")

		// A stranger's copy of Blitz's markers neither takes the summary nor hides a finding.
		forged := w.Say(pull, stranger, w.status(pull))
		again := reviewed(finding("a.txt", 6, "One too many", nil), finding("sum.txt", 2, "stale", nil), finding("b.txt", 1, "New fault", nil))
		contains(t, w.run(w.Pushed(pull, writer), again...).want("success").prompt(), "Off by one")
		blitztest.Equal(t, "inline comments", len(inline(pull)), 2)
		contains(t, inline(pull)[1].Body, "New fault")
		blitztest.Equal(t, "summaries", len(pull.Own())-len(inline(pull))-len(reviews(pull)), 1)
		contains(t, w.status(pull), head[:7], "not posted again: 2")
		blitztest.Equal(t, "edits of the stranger's comment", len(forged.Edits), 0)

		pull.Draft = true
		w.Push(pull, files{"c.txt": "c\n"})
		w.run(w.Pushed(pull, writer)).skipped("draft")
	})
}

func TestJobsWithDifferentOrdersEachKeepOneComment(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		w.run(w.Pushed(pull, writer), reviewed()...).want("success")
		w.set("instructions", "Look only at security.")
		contains(t, w.run(w.Pushed(pull, writer), reviewed()...).want("success").heard(), "Look only at security.")
		w.set("prompt", "Describe the change.")
		w.run(w.Pushed(pull, writer), say("One file.")).want("success")
		w.Push(pull, files{"b.txt": "b\n"})
		w.run(w.Pushed(pull, writer), say("Two files.")).want("success")
		blitztest.Equal(t, "comments", len(pull.Own()), 3)
		contains(t, w.status(pull), "Two files.")
	})
}

func TestAReviewWithNoVerdictFails(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		head := w.Tip("feature")
		w.run(w.Pushed(pull, writer), write("a.txt", "b\n"), say("Looks fine.")).want("error")
		contains(t, w.status(pull), "did not finish", "no verdict", "Denied:")
		blitztest.Equal(t, "the branch", w.Tip("feature"), head)
	})
}

func manyFiles(n int) files {
	many := files{}
	for i := range n {
		many[fmt.Sprintf("pkg/%02d/file%03d.txt", i/20, i)] = fmt.Sprintf("file %d\n", i) + numbered(1, 40)
	}
	return many
}

func TestHundredsOfFilesAndCommentsAreReadOrNamedAsCut(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", manyFiles(300))
		for i := range 250 {
			w.Say(pull, stranger, fmt.Sprintf("Remark %d. %s", i, strings.Repeat("x", 300)))
		}
		const last = "pkg/14/file299.txt"
		var findings []args
		for i := range 49 {
			findings = append(findings, finding("elsewhere.txt", 1, fmt.Sprint("Fault ", i), args{"body": strings.Repeat("@a ", 330)}))
		}
		replies := append([]modeltest.Reply{modeltest.Use("read_diff", args{"path": last})}, reviewed(append(findings, finding(last, 1, "Wrong", nil))...)...)
		w.set("max-cost-usd", "$20")
		j := w.run(w.Pushed(pull, writer), replies...).want("incomplete") // It reads only one of the files left out.

		contains(t, j.prompt(), "Remark 249.", "Remark 100.", "older comments are left out", "of 300 files are not shown", last)
		lacks(t, j.prompt(), "Remark 0.", "+1 file 299")
		contains(t, j.requests[1].Newest(), "+1 file 299")
		blitztest.Equal(t, "the finding's file", inline(pull)[0].Path, last)
		contains(t, w.status(pull), "of the 300 files did not fit", "comments did not fit", "without reading all of the diff")

		more := modeltest.Use("read_diff", args{})
		w.run(w.Pushed(pull, writer), append([]modeltest.Reply{more, more, more, more}, reviewed()...)...).want("success")
		w.run(w.Pushed(pull, writer)).skipped("already") // its comment is on the third page
	})
}

func TestAPersonsTokenKnowsItsOwnComments(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.Token = "github_pat_fakeForgeToken0123456789"
	pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
	w.Say(pull, forgetest.Bot, "<!-- blitz status=review&done=head-"+w.Head(pull)+" -->")
	w.run(w.Pushed(pull, writer), reviewed()...).want("success")
	w.run(w.Pushed(pull, writer)).skipped("already")
}
