package forge_test

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// A stage is a forge on which a writer acts. Each act returns the event that it sets off.
type stage interface {
	// runner returns a fresh machine with a shallow clone.
	runner() *world
	openIssue(title, body string) (number int, _ forgetest.Event)
	ask(number int, text string) forgetest.Event
	push(pull int, changed files) forgetest.Event
	review(pull int, path string, line int, text string) forgetest.Event
	failChecks(pull int) forgetest.Event
	commitToMain(changed files)

	// git runs in a copy of the remote.
	git(args ...string) string
	pulls() []pullRequest
	// posted returns Blitz's comments, those on a file's lines if path is set.
	posted(number int, path string) []string
}

type pullRequest struct {
	number       int
	branch, body string
	draft        bool
}

var storyFiles = files{
	"price.txt":           "net 10\n",
	"notes.txt":           "first\n",
	"tests/price_test.sh": "grep -q net price.txt\n",
	"check.sh":            "for test in tests/*.sh; do sh $test || exit 1; done\n",
}

// A story follows one issue to a pull request that can be merged.
type story struct {
	stage
	t    *testing.T
	pull pullRequest
}

func tellStory(t *testing.T, on stage) {
	s := &story{stage: on, t: t}
	s.aLimitLeavesADraftAndContinueFinishesIt()
	s.aFindingStaysOpenUntilItIsFixed()
	s.twoMentionsAtOnceBothLand()
	s.aConflictEndsInATrueMerge()
	s.aReviewAndFailedChecksAreAnsweredUnasked()

	blitztest.Equal(t, "pull requests", len(s.pulls()), 1)
	s.git("merge-base", "--is-ancestor", "main", s.pull.branch)
	blitztest.Equal(t, "the price", s.show("price.txt"), "net 10\ntax 2\ngross 12")
}

func (s *story) job(options ...string) *world {
	w := s.runner()
	w.set(slices.Concat([]string{"verify", "sh check.sh", "fail-on", "high", "max-rounds", "2"}, options)...)
	return w
}

func (s *story) show(path string) string { return s.git("show", s.pull.branch+":"+path) }

func (s *story) lastPosted(number int, path string) string {
	s.t.Helper()
	all := s.posted(number, path)
	if len(all) == 0 {
		s.t.Fatalf("Blitz has posted nothing in #%d %s", number, path)
	}
	return all[len(all)-1]
}

func (s *story) aLimitLeavesADraftAndContinueFinishesIt() {
	t := s.t
	issue, opened := s.openIssue("Show the tax", "@blitz prices need their tax and their gross.")
	s.job("max-turns", "1").run(opened, shell("echo 'tax 2' >> price.txt")).want("max_turns")
	contains(t, s.lastPosted(issue, ""), "`@blitz continue`")
	lacks(t, s.lastPosted(issue, ""), "max-turns")
	blitztest.Equal(t, "a draft", len(s.pulls()) == 1 && s.pulls()[0].draft, true)

	second := s.job().run(s.ask(issue, "@blitz continue"),
		shell("echo 'gross 12' >> price.txt; echo 'grep -q gross price.txt' > tests/gross_test.sh"),
		describe("Show tax and gross", "Prices have both now."), say("Done.")).want("success")
	contains(t, second.prompt(), "prices need their tax", "tax 2", "unfinished draft")
	blitztest.Equal(t, "pull requests", len(s.pulls()), 1)
	s.pull = s.pulls()[0]
	blitztest.Equal(t, "a draft", s.pull.draft, false)
	contains(t, s.pull.body, "Prices have both now.", "passed before the agent started, and passed with its change",
		"without the rest of it, it fails", "Cost $", "claude-", s.git("rev-parse", s.pull.branch), "Closes #")
	lacks(t, s.pull.body, "This is a draft")
}

func looksGood(fixed ...string) []modeltest.Reply {
	report := args{"verdict": "looks_good", "summary": "Nothing new.", "findings": []args{}, "fixed": append([]string{}, fixed...)}
	return []modeltest.Reply{modeltest.Use("submit_review", report), say("Reviewed.")}
}

func (s *story) reviewSummary() string {
	all := s.posted(s.pull.number, "")
	return all[slices.IndexFunc(all, func(body string) bool { return strings.Contains(body, "status=review") })]
}

func (s *story) aFindingStaysOpenUntilItIsFixed() {
	t := s.t
	number := s.pull.number
	first := s.job().run(s.push(number, files{"wipe.sh": "rm -rf $DIR/\n"}), reviewed(finding("wipe.sh", 1, "It can wipe the disk", nil))...)
	blitztest.Equal(t, "verdict", first.want("error").outputs["verdict"], "needs_work")
	contains(t, s.lastPosted(number, "wipe.sh"), "It can wipe the disk")

	unrelated := s.push(number, files{"readme.txt": "Hello.\n"})
	second := s.job().run(unrelated, looksGood()...).want("error")
	contains(t, second.prompt(), "Hello.", "It can wipe the disk")
	lacks(t, second.prompt(), "gross 12")
	contains(t, s.reviewSummary(), "it needs work", "Open findings", "It can wipe the disk", "/wipe.sh#L1)")
	// To run a failed job again must not open the gate.
	s.job().run(unrelated).want("error")

	id := regexp.MustCompile(`([0-9a-f]{16}): high`).FindStringSubmatch(second.prompt())[1]
	third := s.job().run(s.push(number, files{"wipe.sh": "rm -rf \"${DIR:?}\"/\n"}), looksGood(id)...).want("success")
	blitztest.Equal(t, "verdict", third.outputs["verdict"], "looks_good")
	contains(t, s.reviewSummary(), "it looks good", "Fixed")
	contains(t, s.lastPosted(number, "wipe.sh"), "settled")
}

func (s *story) twoMentionsAtOnceBothLand() {
	before := s.git("rev-parse", s.pull.branch)
	names := []string{"left.txt", "right.txt"}
	var bothAtWork sync.WaitGroup
	bothAtWork.Add(len(names))
	var jobs []func() *job
	for _, name := range names {
		w := s.job()
		w.before = func(reply int) {
			if reply == 0 {
				bothAtWork.Done()
				bothAtWork.Wait()
			}
		}
		model := w.model(write(name, name), say("Added."))
		finish := w.start(slices.Concat(model.Env(), s.ask(s.pull.number, "@blitz add "+name)))
		jobs = append(jobs, func() *job { return finish() })
	}
	summaries := ""
	for i, finish := range jobs {
		summaries += finish().want("success").summary
		blitztest.Equal(s.t, names[i], s.show(names[i]), names[i])
	}
	blitztest.Equal(s.t, "new commits", s.git("rev-list", "--count", before+".."+s.pull.branch), "2")
	blitztest.Equal(s.t, "changes that were made again", strings.Count(summaries, "checked there"), 1)
}

func (s *story) aConflictEndsInATrueMerge() {
	t := s.t
	s.push(s.pull.number, files{"notes.txt": "ours\n"})
	s.commitToMain(files{"notes.txt": "theirs\n", ".github/workflows/lint.yml": "on: {}\n"})
	head := s.git("rev-parse", s.pull.branch)

	s.job().run(s.ask(s.pull.number, "@blitz merge main"), shell("git merge origin/main; true"), say("Merged.")).want("incomplete")
	blitztest.Equal(t, "the branch after a merge that left its conflict", s.git("rev-parse", s.pull.branch), head)

	merge := s.job().run(s.ask(s.pull.number, "@blitz merge main and resolve the conflict"),
		shell("git merge origin/main; true"), shell("echo ours and theirs > notes.txt"), say("Merged.")).want("success")
	contains(t, merge.heard(), "CONFLICT")
	blitztest.Equal(t, "parents", s.git("log", "-1", "--format=%P", s.pull.branch), head+" "+s.git("rev-parse", "main"))
	blitztest.Equal(t, "notes", s.show("notes.txt"), "ours and theirs")
	lacks(t, s.git("diff", "--name-only", "main..."+s.pull.branch), "lint.yml")
}

func (s *story) aReviewAndFailedChecksAreAnsweredUnasked() {
	t := s.t
	number := s.pull.number
	answer := modeltest.Use("answer_thread", args{"thread": 1, "reply": "It greets by name now.", "fixed": true})
	replies := []modeltest.Reply{shell("echo 'Hello, reader.' > readme.txt"), answer, say("It greets by name now.")}
	w := s.job()
	// On GitLab each comment is an event, and the job's own comment is the answer to it.
	if w.Kind == forgetest.GitLab {
		replies = slices.Delete(replies, 1, 2)
	}
	contains(t, w.run(s.review(number, "readme.txt", 1, "Whom does this greet?"), replies...).want("success").prompt(), "Whom does this greet?")
	contains(t, s.lastPosted(number, "readme.txt"), "It greets by name now.", s.git("rev-parse", s.pull.branch))

	mend := s.job().run(s.failChecks(number), write("lint.txt", "mended\n"), say("Mended.")).want("success")
	contains(t, mend.prompt(), "The checks fail on your work", "lint wants lint.txt")
	blitztest.Equal(t, "the mend", s.show("lint.txt"), "mended")

	// Nothing has reviewed the mend, so fail-on does not pass it.
	spent := s.job().run(s.failChecks(number)).want("error")
	contains(t, spent.Stdout+spent.Stderr, "has used the rounds")
	contains(t, s.lastPosted(number, ""), "To have it go on")
}

// fakeStage is the fake GitHub or GitLab.
type fakeStage struct{ *world }

func TestAnIssueBecomesAPullRequestThatFinishesItself(t *testing.T) {
	onBoth(t, storyFiles, func(t *testing.T, w *world) {
		tellStory(t, fakeStage{w})
		resolved := slices.ContainsFunc(w.proposed().Comments, func(c *forgetest.Comment) bool { return c.Path == "wipe.sh" && c.Resolved })
		blitztest.Equal(t, "the finding is resolved", resolved, true)
	})
}

func (f fakeStage) runner() *world {
	return newRunner(f.t, f.Forge, "--depth=1", "file://"+f.Path())
}

func (f fakeStage) thread(number int) *forgetest.Thread { return f.Threads[number-1] }

func (f fakeStage) openIssue(title, body string) (int, forgetest.Event) {
	issue := f.Issue(writer, title, body)
	return issue.Number, f.Opened(issue)
}

func (f fakeStage) ask(number int, text string) (event forgetest.Event) {
	f.Do(func() { event = f.Ask(f.thread(number), writer, text) })
	return event
}

func (f fakeStage) push(pull int, changed files) forgetest.Event {
	f.Push(f.thread(pull), changed)
	return f.Pushed(f.thread(pull), writer)
}

func (f fakeStage) review(pull int, path string, line int, text string) forgetest.Event {
	comment := f.Say(f.thread(pull), writer, text)
	comment.Path = path
	comment.New = line
	if f.Kind == forgetest.GitHub {
		comment = f.Say(f.thread(pull), writer, "")
		comment.Review = true
	}
	return f.Commented(f.thread(pull), comment)
}

func (f fakeStage) failChecks(pull int) forgetest.Event {
	f.FailedLog = "lint wants lint.txt"
	return f.RunEnded(f.thread(pull), forgetest.Self)
}

func (f fakeStage) commitToMain(changed files) { f.Commit("main", changed) }
func (f fakeStage) git(args ...string) string  { return f.Git(args...) }

func (f fakeStage) pulls() (all []pullRequest) {
	for _, t := range f.Threads {
		if t.Branch != "" {
			all = append(all, pullRequest{t.Number, t.Branch, t.Body, t.Draft})
		}
	}
	return all
}

func (f fakeStage) posted(number int, path string) (bodies []string) {
	for _, c := range f.thread(number).Own() {
		if c.Path == path {
			bodies = append(bodies, c.Body)
		}
	}
	return bodies
}
