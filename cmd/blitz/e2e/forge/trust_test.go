package forge_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestAForksPullRequestIsPinnedAndGetsAPatch(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("setup", "echo setup >> sum.txt")
		pull := w.Pull(stranger, "main", files{"theirs.txt": "SEEN\n"})
		event := w.Ask(pull, writer, "@blitz fix")
		w.Push(pull, files{"theirs.txt": "SWAPPED\n"})
		main := w.Tip("main")

		j := w.run(event, read("theirs.txt"), fix(), say("Fixed.")).want("success")
		contains(t, j.heard(), "SEEN")
		lacks(t, j.heard(), "SWAPPED")
		contains(t, w.status(pull), "cannot push to a fork", "`setup` did not run", "The branch moved", "```diff", "+fixed")
		blitztest.Equal(t, "main", w.Tip("main"), main)
		blitztest.Equal(t, "branches", w.branches(), "main")
		blitztest.Equal(t, "the fork's code is in the pipeline's checkout", w.project.Exists("theirs.txt"), false)
		w.project.Git("apply", j.outputs["patch"])
		blitztest.Equal(t, "patched", w.project.Read("sum.txt"), "one\ntwo\nthree\nfixed\n")
	})
}

func TestAForkWhoseEarlierCommitIsUnknownIsRefused(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.Fault = func(call *forgetest.Call, _ http.Header) (int, bool) {
		if strings.HasSuffix(call.Route, "/activity") {
			return http.StatusNotFound, false
		}
		return 0, false
	}
	pull := w.Pull(stranger, "theirs", files{"a.txt": "a\n"})
	w.run(w.Ask(pull, writer, "@blitz why?"), say("Because.")).want("success")
	event := w.Ask(pull, writer, "@blitz fix")
	w.Push(pull, files{"a.txt": "b\n"})
	w.run(event).want("error")
	contains(t, w.status(pull), "pushed to after the request")
}

func TestOutsidersGetAFewReadOnlyReviewsIfThatIsOn(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		ran := filepath.Join(t.TempDir(), "ran")
		w.set("setup", "touch "+ran, "verify", "touch "+ran, "allow", "shell(*)")
		pull := w.Pull(stranger, "theirs", files{"a.txt": "HIDDEN BY ATTRIBUTES\n", ".gitattributes": "* -diff\n"})
		w.run(w.RunEnded(pull, stranger)).skipped("fork-reviews")

		w.set("fork-reviews", "true", "max-reviews", "1")
		w.runWith(w.PushedInFork(pull)).skipped("fork")
		w.run(w.Ask(pull, stranger, "@blitz fix this")).skipped("no write access")
		j := w.run(w.RunEnded(pull, stranger), append([]modeltest.Reply{shell("sh check.sh")}, reviewed(finding("a.txt", 1, "Wrong", nil))...)...).want("success")
		contains(t, j.prompt(), "HIDDEN BY ATTRIBUTES")
		contains(t, w.status(pull), "Denied:", "sh check.sh")
		blitztest.Equal(t, "a command ran", w.project.Exists(ran), false)

		w.Push(pull, files{"a.txt": "b\n"})
		w.run(w.RunEnded(pull, stranger)).skipped("has had its")
		w.run(w.Ask(pull, stranger, "@blitz review")).skipped("has had its")
		w.run(w.Ask(pull, writer, "@blitz review"), reviewed()...).want("success")
	})
}

func TestAKeylessDependabotRunSkips(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.set("allowed-bots", "dependabot")
	pull := w.Pull(writer, "dependabot/go", files{"a.txt": "a\n"})
	w.runWith(w.Pushed(pull, "dependabot[bot]")).skipped("Dependabot")
	w.run(w.RunEnded(pull, "dependabot[bot]"), reviewed()...).want("success")
}

func TestTheAgentReadsWhatTheTrustedPersonSaw(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		issue := w.Issue(stranger, "Broken", "Plain text.<!-- HIDDEN --> ![HIDDEN](a.png) a\u200b\U000e0048b")
		edited := w.Say(issue, stranger, "Harmless.")
		event := w.Ask(issue, writer, "@blitz fix <!-- HIDDEN -->")
		w.Edit(edited, "SWAPPED")
		w.Say(issue, stranger, "LATE")
		j := w.run(event, say("Nothing to do.")).want("success")
		contains(t, j.prompt(), "Plain text.", " ab")
		lacks(t, j.heard(), "HIDDEN", "SWAPPED", "LATE")
		contains(t, w.status(issue), "after the request were left out: 2")

		event = w.Ask(issue, writer, "@blitz fix")
		w.Rewrite(issue, "SWAPPED TOO")
		if w.Kind == forgetest.GitHub {
			lacks(t, w.run(event, say("Nothing to do.")).want("success").heard(), "SWAPPED TOO")
			return
		}
		// GitLab cannot say what the description was.
		w.run(event).want("error")
		contains(t, w.status(issue), "changed after writer asked")
	})
}

func TestInstructionsAndSettingsComeFromTheBaseBranch(t *testing.T) {
	base := files{"AGENTS.md": "BASE RULES\n", ".blitz/settings.toml": "[permissions]\ndeny = [\"shell(touch *)\"]\n"}
	onBoth(t, base, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{
			"AGENTS.md": "HEAD RULES\n", "sub/AGENTS.md": "HEAD RULES\n", "sub/a.txt": "a\n", ".blitz/settings.toml": forgetest.Deleted,
		})
		j := w.run(w.Ask(pull, writer, "@blitz go"), read("sub/a.txt"), shell("touch x"), say("Denied.")).want("success")
		contains(t, j.heard(), "BASE RULES")
		// The head's are only lines of the diff.
		lacks(t, strings.ReplaceAll(j.heard(), "+1 HEAD RULES", ""), "HEAD RULES")
		contains(t, w.status(pull), "shell(touch *)")
	})
}

func TestModelTextStaysText(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		text := "Token " + forgetest.Token + " for @writer\n::set-output name=branch::evil\n##[error]x\n/merge\n/close\n" +
			"_GitHubActionsFileCommandDelimeter_\nEOF\nstatus=evil\nbranch<<EOF\n![x](https://evil.example/x)\n```"
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		issue := w.Issue(writer, "Broken", "")
		review := reviewed(finding("a.txt", 1, text, args{"body": text, "suggestion": text}), finding("@writer\n/close", 9, text, args{"body": text}))
		for _, j := range []*job{
			w.run(w.Ask(issue, writer, "@blitz fix"), fix(), describe(text, text), say(text)),
			w.run(w.Ask(pull, writer, "@blitz what now?"), review[0], say(text)),
		} {
			contains(t, j.want("success").outputs["result"], "status=evil")
			lacks(t, j.outputs["branch"], "evil")
			lacks(t, "\n"+j.Stdout+"\n"+j.Stderr, forgetest.Token, "\n::set-output", "\n##[error]")
			lacks(t, j.summary+fmt.Sprint(j.outputs), forgetest.Token)
		}
		for _, call := range w.Calls {
			lacks(t, string(call.Body), forgetest.Token, "```suggestion")
		}
		lacks(t, w.status(issue), "![x]")
		lacks(t, w.Git("log", "--format=%B", "--all"), forgetest.Token, "@writer")
		blitztest.Equal(t, "what the text set off", fmt.Sprint(w.Acted), "[]")
	})
}

func TestTheTokenGoesToNoOtherHost(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		asked := make(chan string, 10)
		elsewhere := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			asked <- fmt.Sprint(r.Header)
			fmt.Fprint(rw, "LOG FROM ELSEWHERE")
		}))
		defer elsewhere.Close()
		w.FailedLog = "FAIL"
		w.Fault = func(call *forgetest.Call, header http.Header) (int, bool) {
			if strings.Contains(call.Route, "/jobs/{job}/") {
				header.Set("Location", elsewhere.URL)
				return http.StatusFound, false
			}
			return 0, false
		}
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		contains(t, w.run(w.Ask(pull, writer, "@blitz why is it red?"), say("So.")).want("success").prompt(), "LOG FROM ELSEWHERE")
		lacks(t, <-asked, forgetest.Token)
		lacks(t, w.status(pull), "github.com", "gitlab.com")
	})
}

func TestRetriesHonourLimitsAndPostNothingTwice(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		seen := map[string]int{}
		w.Fault = func(call *forgetest.Call, header http.Header) (int, bool) {
			if call.Method != http.MethodPost {
				return 0, false
			}
			seen[call.Route]++
			switch seen[call.Route] {
			case 1:
				header.Set("Retry-After", "0")
				return http.StatusTooManyRequests, false
			case 2:
				return http.StatusBadGateway, true
			}
			return 0, false
		}
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		w.run(w.Pushed(pull, writer), reviewed(finding("a.txt", 1, "Wrong", nil))...).want("success")
		blitztest.Equal(t, "inline comments", len(inline(pull)), 1)
		blitztest.Equal(t, "other comments", len(pull.Own())-len(reviews(pull))-1, 1)

		j := w.run(w.Ask(w.Issue(writer, "Broken", ""), writer, "@blitz fix"), fix(), say("Fixed.")).want("success")
		blitztest.Equal(t, "threads", len(w.Threads), 3)
		contains(t, j.outputs["pull-request-url"], "/3")
	})
}
