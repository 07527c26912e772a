package forge_test

import (
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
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
		equal(t, "drafts", len(w.Threads), 1)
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
