package forge_test

import (
	"bytes"
	"image"
	"image/png"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestACommentChoosesAModelAndACapWithinWhatIsAllowed(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("models", "anthropic/claude-haiku-4-5, anthropic/claude-opus-4-5", "max-asked-cost-usd", "5", "allowed-users", stranger)
		issue := w.Issue(writer, "Why?", "")
		j := w.run(w.Ask(issue, writer, "@Blitz —model Claude-Haiku-4-5 --max-cost-usd=$4 why?"), say("Because.")).want("success")
		blitztest.Equal(t, "model", j.requests[0].Model, "claude-haiku-4-5")

		for text, reason := range map[string]string{
			"@blitz --model gpt-5 why?":       "can choose: anthropic/claude-haiku-4-5",
			"@blitz --max-cost-usd 6 why?":    "up to 5",
			"@blitz --max-cost-usd NaN why?":  "up to 5",
			"@blitz --max-cost 0.1 why?":      "not understood",
			"@blitz approve":                  "nothing to approve",
			"@blitz /no-such-command go, now": "no-such-command",
		} {
			w.run(w.Ask(issue, writer, text)).want("usage_error")
			contains(t, w.status(issue), reason)
		}
		w.run(w.Ask(issue, writer, "@blitz --max-cost-usd 0.0001 why?")).want("max_cost")
		w.run(w.Ask(issue, stranger, "@blitz --model claude-opus-4-5 why?")).want("blocked")
		contains(t, w.run(w.Ask(issue, writer, "@blitz --verbose is broken"), say("It is.")).want("success").prompt(), "--verbose is broken")
	})
}

func TestACommentRunsAProjectsCommandWithTheThread(t *testing.T) {
	onBoth(t, files{".blitz/commands/tidy.md": "Tidy up $ARGUMENTS, with care."}, func(t *testing.T, w *world) {
		issue := w.Issue(writer, "A mess", "It is in the sums.")
		j := w.run(w.Ask(issue, writer, "@blitz /tidy sum.txt"), fix(), say("Tidied.")).want("success")
		contains(t, j.heard(), "Tidy up sum.txt, with care.", "It is in the sums.")
		contains(t, w.file(w.proposed().Branch, "sum.txt"), "fixed")
	})
}

func TestAPlanWaitsForApproval(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		issue := w.Issue(writer, "Fix the sum", "")
		w.run(w.Ask(issue, writer, "@blitz --plan fix it"), read("sum.txt"), say("I would add a line.")).want("success")
		contains(t, w.status(issue), "`@blitz approve`")
		blitztest.Equal(t, "branches", w.branches(), "main")
		contains(t, w.run(w.Ask(issue, writer, "@blitz approve"), fix(), say("Done.")).want("success").prompt(), "is approved", "I would add a line.")
		w.proposed()
	})
}

func TestAnApprovalAllowsTheCallThatWasDeniedAndNoOther(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.set("deny", "write(locked.txt)")
	issue := w.Issue(writer, "Add the settings", "")
	settings := write(".claude/settings.json", "{}")
	w.run(w.Ask(issue, writer, "@blitz write it"), settings, write("locked.txt", "x"), say("I could not."))
	contains(t, w.status(issue), "To allow `write(.claude/settings.json)` for one more run")
	w.run(w.Ask(issue, writer, "@blitz Approve."), settings, write("locked.txt", "x"), write(".claude/agents/more.md", "x"), say("Done.")).want("success")
	blitztest.Equal(t, "files", w.Git("diff", "--name-only", "main", w.proposed().Branch), ".claude/settings.json")
}

func TestTheAgentSeesPicturesAndOtherIssuesAndProposesLabels(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		var picture bytes.Buffer
		png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8)))
		other := w.Issue(stranger, "Older", "The same happened in May.")
		w.Say(other, writer, "It was the cache.")
		issue := w.Issue(stranger, "It looks wrong", "![screen]("+w.Upload(picture.String())+") ![other]("+w.URL+"/api/secret.png)")
		w.set("labels", "bug\nneeds design")
		j := w.run(w.Ask(issue, writer, "@blitz triage"),
			modeltest.Use("view_image", args{"number": 1}),
			modeltest.Use("view_image", args{"number": 2}),
			modeltest.Use("read_issue", args{"number": other.Number}),
			modeltest.Use("propose_labels", args{"labels": []string{"automerge"}}),
			modeltest.Use("propose_labels", args{"labels": []string{"needs design"}}),
			say("A duplicate.")).want("success")
		contains(t, string(j.requests[1].Body), `"image/png"`)
		contains(t, j.heard(), "Blitz fetches nothing else", "The same happened in May.", "It was the cache.")
		blitztest.Equal(t, "labels", issue.Labels, []string{"needs design"})
	})
}
