package forge_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestAQuestionGetsOneCommentWithTheAnswer(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		issue := w.Issue(stranger, "The sum is wrong", "It prints three.")
		w.Say(issue, stranger, "Still so today.")
		event := w.Ask(issue, writer, "@blitz why?")
		j := w.run(event, read("sum.txt"), say("It counts to three.")).want("success")

		contains(t, j.prompt(), "The sum is wrong", "It prints three.", "Still so today.", "<untrusted-", "from writer:\n@blitz why?")
		lacks(t, j.prompt(), "FORGED")
		blitztest.Equal(t, "comments", len(issue.Own()), 1)
		contains(t, issue.Own()[0].Edits[0], "Blitz is working")
		contains(t, w.status(issue), "It changed nothing.", "It counts to three.", "Cost $0.0", "[Run]("+w.URL)
		blitztest.Equal(t, "result", j.outputs["result"], "It counts to three.")
		contains(t, w.project.Read(j.outputs["transcript"]), "It counts to three.")
		blitztest.Equal(t, "branches", w.branches(), "main")

		w.run(event).skipped("handled this event already")
	})
}

func TestIssuesLabelsAndAssignmentsTrigger(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("assignee", "@"+forgetest.Self, "trigger-phrase", "/ask")
		w.run(w.Opened(w.Issue(writer, "Help", "/ask what is this?")), say("A sum.")).want("success")
		issue := w.Issue(stranger, "Broken", "Please mend.")
		w.run(w.Label(issue, writer, "bug")).want("skipped")
		w.run(w.Assign(issue, writer, writer)).want("skipped")
		w.run(w.Label(issue, stranger, "blitz")).skipped("no write access")
		contains(t, w.run(w.Label(issue, writer, "Blitz"), say("Nothing to do.")).want("success").prompt(), "Resolve this issue.")
		w.run(w.Assign(issue, writer, forgetest.Self), say("Nothing to do.")).want("success")
	})
}

func TestAMentionOnALineIsAnsweredInItsThread(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{"sum.txt": "one\n2\nthree\n"})
		first := w.Say(pull, stranger, "Odd digit.")
		second := w.Say(pull, writer, "@blitz explain")
		first.Path = "sum.txt"
		first.New = 2
		second.Path = "sum.txt"
		second.New = 2
		second.ReplyTo = first.ID
		j := w.run(w.Commented(pull, second), say("It is a two.")).want("success")
		contains(t, j.prompt(), "stranger, on sum.txt:2:\nOdd digit.", "-2 two\n+2 2\n")
		blitztest.Equal(t, "the reply's thread", pull.Own()[0].ReplyTo, first.ID)
		contains(t, w.status(pull), "It is a two.")
	})
}

func TestAMentionInAReviewTriggers(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
	review := w.Say(pull, writer, "@blitz please review this")
	review.Review = true
	w.run(w.Commented(pull, review), reviewed()...).want("success")
	contains(t, w.status(pull), "needs work", "The sum is off.")
}

func TestBlitzNeverTriggersItself(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("allowed-bots", forgetest.Self)
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		w.run(w.Ask(pull, writer, "> @blitz fix\n\n`@blitz`")).skipped("outside quotes and code")
		w.run(w.Ask(pull, writer, "@blitz fix"), fix(), say("Ask @blitz again.")).want("success")

		w.run(w.Pushed(pull, forgetest.Self)).skipped("made the commit itself")
		w.set("prompt", "Mend the build.")
		w.run(w.Commented(pull, pull.Own()[0])).skipped("wrote the text itself")
		w.FailedLog = "FAIL"
		w.run(w.RunEnded(pull, writer)).skipped("made the commit itself")
	})
}

func TestOnlyPeopleWithWriteAccessGetWork(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		issue := w.Issue(stranger, "Broken", "")
		w.run(w.Ask(issue, stranger, "@blitz fix")).skipped("stranger has no write access")
		w.run(w.Ask(issue, stranger, "@blitz fix!")).skipped("stranger has no write access")
		w.run(w.Ask(issue, forgetest.Bot, "@blitz fix")).skipped("a bot that allowed-bots does not name")
		w.set("allowed-users", "*", "fork-reviews", "true")
		w.run(w.Ask(issue, forgetest.Bot, "@blitz fix")).skipped("a bot that allowed-bots does not name")
		blitztest.Equal(t, "comments", len(issue.Own()), 1)
		contains(t, issue.Own()[0].Body, "only for people with write access")

		w.set("allowed-users", "someone, @Stranger", "allowed-bots", forgetest.Bot+"[bot]", "allow", "shell(*)\r\nwrite(**)", "setup", "touch setup-ran")
		for _, asker := range []string{stranger, forgetest.Bot} {
			w.run(w.Ask(issue, asker, "@blitz fix"), fix(), write("new.txt", "x"), say("I could not.")).want("success")
			contains(t, w.status(issue), "could only read", "Denied:", "echo fixed", "new.txt")
		}
		blitztest.Equal(t, "branches", w.branches(), "main")
		blitztest.Equal(t, "setup ran", w.project.Exists("setup-ran"), false)
	})
}

func TestAnErrorFromThePermissionAPIDenies(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("allowed-users", "*")
		w.Fault = func(call *forgetest.Call, _ http.Header) (int, bool) {
			if strings.HasSuffix(call.Route, "/permission") || strings.Contains(call.Route, "/members/") {
				return http.StatusForbidden, false
			}
			return 0, false
		}
		issue := w.Issue(writer, "Broken", "")
		contains(t, w.run(w.Ask(issue, writer, "@blitz fix")).want("error").Stderr, "could not check what writer may do")
		blitztest.Equal(t, "comments", len(issue.Own()), 0)
	})
}

func TestAFixedPromptReadsTheFailingLogAndWritesOnlyForOwnBranches(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("prompt", "Mend the build.")
		w.FailedLog = "--- FAIL: TestSum"
		own := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		j := w.run(w.RunEnded(own, writer), fix(), say("Mended.")).want("success")
		contains(t, j.prompt(), "unit tests", "--- FAIL: TestSum", "Mend the build.")
		lacks(t, j.prompt(), "Cleaning up", "\x1b")
		contains(t, w.file("feature", "sum.txt"), "fixed")

		fork := w.Pull(stranger, "theirs", files{"a.txt": "a\n"})
		w.run(w.RunEnded(fork, writer), fix(), say("I could not.")).want("success")
		contains(t, w.status(fork), "only for the repository's own branches", "Denied:")
	})
}

func TestTheStatusCommentFollowsTheTaskList(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		issue := w.Issue(writer, "Broken", "")
		shown := make(chan struct{})
		w.Fault = func(call *forgetest.Call, _ http.Header) (int, bool) {
			if strings.Contains(string(call.Body), "- [x] Read") {
				close(shown)
			}
			return 0, false
		}
		w.before = func(reply int) {
			if reply == 1 {
				select {
				case <-shown:
				case <-t.Context().Done():
				}
			}
		}
		tasks := []args{{"content": "Read", "status": "done"}, {"content": "Tell @writer", "status": "in_progress"}}
		w.run(w.Ask(issue, writer, "@blitz go"), modeltest.Use("todo", args{"tasks": tasks}), say("Done.")).want("success")
		blitztest.Equal(t, "comments", len(issue.Own()), 1)
		contains(t, issue.Own()[0].Edits[1], "- [x] Read\n- [ ] Tell")
		contains(t, w.status(issue), "Blitz finished.")
		blitztest.Equal(t, "mentions", len(w.Acted), 0)
	})
}

func TestBadOptionsAndAMissingKeyAreNamedBeforeAnySpend(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		issue := w.Issue(writer, "Broken", "")
		w.runWith(w.Ask(issue, writer, "@blitz go")).want("usage_error")
		contains(t, w.status(issue), "ANTHROPIC_API_KEY")

		w.set("max-cost-usd", "two", "timeout", "soon", "dry-run", "maybe")
		j := w.run(w.Ask(issue, writer, "@blitz go")).want("usage_error")
		contains(t, j.Stderr, w.Option("max-cost-usd"), w.Option("timeout"), "true or false")
	})
}

func TestGitLabsTokenIsCheckedBeforeAnySpend(t *testing.T) {
	w := on(t, forgetest.GitLab, nil)
	w.set("prompt", "Tidy up.")
	contains(t, w.run(append(w.Scheduled(), "BLITZ_GITLAB_TOKEN=")).want("usage_error").Stderr, "BLITZ_GITLAB_TOKEN is not set")
	contains(t, w.run(append(w.Scheduled(), "BLITZ_GITLAB_TOKEN=glpat-expired-0123456789")).want("usage_error").Stderr, "may have expired")
	w.Scopes = []string{"read_api"}
	contains(t, w.run(w.Scheduled()).want("usage_error").Stderr, "needs api to post")
}

func TestGitLabsInternalNotesStayInternal(t *testing.T) {
	w := on(t, forgetest.GitLab, nil)
	issue := w.Issue(writer, "Broken", "")
	internal := w.Say(issue, writer, "@blitz the customer is INTERNAL")
	internal.Internal = true
	w.run(w.Commented(issue, internal)).skipped("internal")
	lacks(t, w.run(w.Ask(issue, writer, "@blitz why?"), say("Because.")).want("success").heard(), "INTERNAL")
}

func TestTheUsersSchemaShapesTheAnswer(t *testing.T) {
	schema := "\ufeff\r\n" + `{"type":"object","required":["risk"],"properties":{"risk":{"type":"string"}}}`
	onBoth(t, files{"risk.json": schema}, func(t *testing.T, w *world) {
		w.set("json-schema", "./risk.json")
		pull := w.Pull(writer, "feature", files{"risk.json": `{"type":"number"}`})
		j := w.run(w.Pushed(pull, writer), reviewed()[0], say(`{"risk":"low"}`)).want("success")
		blitztest.Equal(t, "structured-result", j.outputs["structured-result"], `{"risk":"low"}`)
	})
}

func TestWhatASchemaRefersToComesFromTheBaseBranch(t *testing.T) {
	base := files{"ci/answer.json": `{"type":"object","properties":{"risk":{"$ref":"level.json"}}}`, "ci/level.json": `{"enum":["low"]}`}
	onBoth(t, base, func(t *testing.T, w *world) {
		for name, source := range map[string]string{"file": "ci/answer.json", "inline": `{"$ref":"ci/answer.json"}`} {
			w.set("json-schema", source)
			pull := w.Pull(writer, name, files{"ci/level.json": `{"description":"FROM THE HEAD","type":"number"}`})
			j := w.run(w.Pushed(pull, writer), reviewed()[0], say(`{"risk":"low"}`)).want("success")
			blitztest.Equal(t, "structured-result", j.outputs["structured-result"], `{"risk":"low"}`)
		}
	})
}
