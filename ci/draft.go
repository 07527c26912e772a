package ci

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/runner/feature/verify"
)

// draftNotice starts the description of a pull request whose work is unfinished.
const draftNotice = "**This is a draft because "

// notCalledFinished is why a draft stays one until the agent describes it.
const notCalledFinished = "the agent has not said that the whole task is done"

// GaveUp completes "This is a draft because" from the error of an incomplete turn.
// The reason is a model's text, which must neither act on the forge nor end the sentence.
func GaveUp(failure string) string {
	const gaveUp = "the agent gave up"
	reason := strings.TrimPrefix(failure, gaveUp+": ")
	return gaveUp + ": " + markup.Code(markup.Unclosing(markup.Cut(reason, 1000)))
}

// isBlitzs reports whether Blitz opened a thread, as a pull request for its own work.
func (t *Thread) isBlitzs() bool {
	return t != nil && t.Pull != nil && !t.Pull.Fork && t.Own && readMarker(t.Body) != nil
}

// draft returns the pull request with Blitz's unfinished work that the job goes on with, or nil.
func (j *job) draft() *Thread {
	t := cmp.Or(j.issue.pull, j.thread)
	if j.task.mode == working && t.isBlitzs() && t.Pull.Draft && strings.Contains(t.Body, draftNotice) {
		return t
	}
	return nil
}

// closes is the issue that a pull request of Blitz's is for, or 0.
func (t *Thread) closes() int {
	found := regexp.MustCompile(`(?m)^Closes #(\d+)\r?$`).FindStringSubmatch(t.Body)
	if found == nil {
		return 0
	}
	number, _ := strconv.Atoi(found[1]) // One that is too large is no issue's.
	return number
}

// readLinkedIssue gives a request on Blitz's own pull request the task that it began with.
func (j *job) readLinkedIssue(ctx context.Context) {
	if !j.thread.isBlitzs() || j.thread.closes() == 0 || j.task.mode != working {
		return
	}
	issue, err := j.Forge.Thread(ctx, Event{Number: j.thread.closes()})
	if err == nil && !issue.Confidential {
		j.linked = issue
	}
}

// continueDraft sends a delivery to the draft's own branch, and has its text rewritten.
// tree is the draft's with the change.
func (j *job) continueDraft(ctx context.Context, d *Delivery, draft *Thread, tree string) error {
	d.Branch = j.branch
	d.Into = draft.Pull.BaseBranch
	d.Closes = draft.closes()
	d.Title = cmp.Or(j.description.title, markup.Visible(undrafted(draft.Title)))

	// The turn's checks saw the draft's tests as the originals, though an earlier run may have weakened them.
	tests, err := j.changedChecks(ctx, draft.Pull)
	if err != nil {
		return err
	}
	d.ChecksChanged = slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.ChecksChanged, tests))))
	// A small request, such as to mend a typo, succeeds without finishing the draft's task.
	if d.Unfinished == "" && j.description.title == "" {
		d.Unfinished = notCalledFinished
		j.noteNotCalledFinished()
	}
	if len(tests) == 0 || d.Unfinished != "" {
		return nil
	}
	run, err := j.runChecksWith(ctx, tree, draft.Pull.MergeBase, tests)
	if err != nil || run != nil && run.ExitCode != 0 {
		d.Unfinished = "`verify` passes only with the tests or check files as an earlier run changed them"
		j.note("It stays a draft, since %s. If those changes are right, mark it ready.", d.Unfinished)
	}
	return nil
}

func (j *job) noteNotCalledFinished() {
	j.note("It stays a draft, since %s. To have it go on, write %s.", notCalledFinished, markup.Code(j.Phrase+" continue"))
}

// changedChecks lists the tests and check files that a pull request's commits change.
func (j *job) changedChecks(ctx context.Context, pull *Pull) (_ []string, err error) {
	work := verify.EarlierWork{Dir: j.Runner.Dir}
	if work.Changed, err = j.checkout.Changed(ctx, pull.MergeBase, pull.Head); err != nil {
		return nil, err
	}
	if work.Altered, err = j.checkout.Altered(ctx, pull.MergeBase, pull.Head); err != nil {
		return nil, err
	}
	if work.Before, err = j.checkout.Files(ctx, pull.MergeBase); err != nil {
		return nil, err
	}
	if work.After, err = j.checkout.Files(ctx, pull.Head); err != nil {
		return nil, err
	}
	return work.CheckFiles(j.Runner.Verify, j.Runner.Protect), nil
}

// undrafted takes off a title what marks a draft on GitLab and Gitea.
func undrafted(title string) string {
	return regexp.MustCompile(`(?i)^(\s*(draft:|wip:|\[draft\]|\[wip\]))+\s*`).ReplaceAllString(title, "")
}
