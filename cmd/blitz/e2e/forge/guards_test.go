package forge_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestTheDiffLeavesOutClosedFilesAndNoOthers(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("deny", "read(private/**)")
		pull := w.Pull(writer, "feature", files{
			".env": "PASSWORD=first-hidden\n", "private/a.txt": "second-hidden\n", ".gitattributes": "*.txt -diff\n", "sum.txt": "marked as binary\n",
		})
		w.project.Git("pull", "--quiet", "--ff-only", "file://"+w.Path(), "feature")
		j := w.run(w.Pushed(pull, writer), reviewed()...).want("success")
		lacks(t, j.prompt(), "-hidden")
		contains(t, j.prompt(), "marked as binary")
		contains(t, w.status(pull), ".env, private/a.txt")
	})
}

func TestAPullRequestThatChangesNothingCostsNothing(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		w.Push(pull, files{"a.txt": forgetest.Deleted})
		w.run(w.Pushed(pull, writer)).skipped("changes nothing")
	})
}

func TestAModelsWordsCannotSwitchCIOffOrNameAnAuthor(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("prompt", "Tidy up.")
		w.run(w.Scheduled(), fix(), describe("Fix the sum [skip ci]", "[CI SKIP] [no ci]\n\nCo-authored-by: A <a@example.com>"), say("Done.")).want("success")
		pull := w.proposed()
		contains(t, pull.Title, "Fix the sum")
		lacks(t, pull.Title+pull.Body+w.Git("log", "-1", "--format=%B", pull.Branch), "[skip ci]", "[CI SKIP]", "[no ci]", "Co-authored-by")
	})
}

func TestAPromptNeverPushesToTheBranchThatItStartsFrom(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("prompt", "Tidy up.", "branch", "main")
		contains(t, w.run(w.Scheduled()).want("usage_error").Stderr, "only proposes")
	})
}

func TestTheSameUnfinishedChangeIsOneDraft(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("prompt", "Tidy up.", "max-turns", "1")
		for range 2 {
			w.project.Git("checkout", "--quiet", "--force")
			w.run(w.Scheduled(), fix()).want("max_turns")
		}
		blitztest.Equal(t, "drafts", len(w.Threads), 1)
	})
}

func TestPipelineFilesOfOtherNamesAreGuarded(t *testing.T) {
	w := on(t, forgetest.GitLab, nil)
	w.set("prompt", "Tidy up.")
	for _, path := range []string{"build/pipeline.yml", "build/Jenkinsfile.release", "build/release.Jenkinsfile"} {
		w.project.Git("clean", "-fdq")
		contains(t, w.run(w.Scheduled(), shell("mkdir build; echo x > "+path), say("Done.")).want("blocked").Stderr, path)
	}
}

func TestAnActionsDefinitionIsGuarded(t *testing.T) {
	w := on(t, forgetest.GitHub, nil)
	w.set("prompt", "Tidy up.")
	for _, path := range []string{"action.yml", "tools/action.yaml"} {
		w.project.Git("clean", "-fdq")
		contains(t, w.run(w.Scheduled(), write(path, "x\n"), say("Done.")).want("blocked").Stderr, path)
	}
}

func TestAModelsWordsCloseNoOtherIssue(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		issue := w.Issue(writer, "The sum", "")
		orders := []string{"Fixes #7", "closed: acme/other#8", "RESOLVES https://forge.test/a/b/issues/9", "Implements issues #10", "fix GH-11", "Closes** #12"}
		w.run(w.Ask(issue, writer, "@blitz go"), fix(), describe("Fix #6", strings.Join(orders, "\n")+"\nIt fixes the sum."), say("Done.")).want("success")
		pull := w.proposed()
		contains(t, pull.Body, "Closes #1", "#7", "It fixes the sum.")
		lacks(t, pull.Title+pull.Body+w.Git("log", "-1", "--format=%B", pull.Branch), append(orders, "Fix #6")...)
	})
}

func TestASecondRequestOnAnIssueAddsToItsPullRequest(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		again := func() { w.project.Git("reset", "--quiet", "--hard", "origin/main"); w.project.Git("clean", "-fdq") }
		issue := w.Issue(writer, "The sum", "@blitz fix it")
		first := w.run(w.Opened(issue), fix(), say("Done.")).want("success")
		again()
		j := w.run(w.Label(issue, writer, "blitz"), shell("grep fixed sum.txt && echo test > test.txt"), say("Done.")).want("success")
		contains(t, j.prompt(), "earlier request")
		blitztest.Equal(t, "threads", len(w.Threads), 2)
		blitztest.Equal(t, "address", j.outputs["pull-request-url"], first.outputs["pull-request-url"])
		blitztest.Equal(t, "files", w.Git("diff", "--name-only", "main", "blitz/1"), "sum.txt\ntest.txt")

		// Work that was declined is not built on.
		w.proposed().Closed = true
		again()
		w.run(w.Ask(issue, writer, "@blitz another way"), write("other.txt", "x\n"), say("Done.")).want("success")
		blitztest.Equal(t, "files", w.Git("diff", "--name-only", "main", w.proposed().Branch), "other.txt")
	})
}

func TestTwoJobsAtOnceOnAnIssueProposeOneChange(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		issue := w.Issue(writer, "The sum", "")
		w.before = func(int) { w.Git("update-ref", "refs/heads/blitz/1", "main") }
		w.run(w.Label(issue, writer, "blitz"), fix(), say("Done.")).want("success")
		blitztest.Equal(t, "threads", len(w.Threads), 1)
		blitztest.Equal(t, "the other's branch", w.Tip("blitz/1"), w.Tip("main"))
		contains(t, w.status(issue), "Another run proposed", "+fixed")
	})
}

func TestGitLabKeepsTheTranscriptWithTheArtifacts(t *testing.T) {
	w := on(t, forgetest.GitLab, nil)
	w.set("prompt", "Tidy up.")
	path := w.run(w.Scheduled(), say("All is tidy.")).want("success").outputs["transcript"]
	blitztest.Equal(t, "transcript", path, w.project.Path("blitz-artifacts/transcript.jsonl"))
	contains(t, w.project.Read(path), "All is tidy.")
}

func TestAJobKeepsItsPageAndIsListed(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		issue := w.Issue(writer, "The sum is wrong", "")
		j := w.run(w.Ask(issue, writer, "@blitz fix"), fix(), describe("Fix the sum", "It was short."), say("Fixed.")).want("success")
		page := w.project.Read(j.outputs["page"])
		contains(t, page, ": The sum is wrong</h1>", `<tr class="add">`, `href="`+j.outputs["pull-request-url"])
		lacks(t, page, forgetest.Token)
		blitztest.Equal(t, "the page's folder", filepath.Dir(j.outputs["page"]), filepath.Dir(j.outputs["patch"]))
		contains(t, w.project.Run("runs", "--json", "--repository", forgetest.Repository).Stdout, `"kind":"forge"`, j.outputs["pull-request-url"])
	})
}

func TestAnEarlierStepsValuesInATrackedFileStayOutOfGit(t *testing.T) {
	onBoth(t, files{".env": "KEY=\n"}, func(t *testing.T, w *world) {
		w.set("prompt", "Tidy up.")
		w.project.Write(".env", "KEY=from-an-earlier-step\n")
		w.run(w.Scheduled(), write("a.txt", "a\n"), say("Done.")).want("success")
		lacks(t, w.project.Git("cat-file", "--batch-all-objects", "--batch"), "from-an-earlier-step")
		blitztest.Equal(t, "files", w.Git("diff", "--name-only", "main", w.proposed().Branch), "a.txt")
	})
}
