package ci

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/streamio"
)

// maxOpenBytes bounds the findings that a comment's marker keeps: about eighty.
const maxOpenBytes = 24_000

// An openFinding stays on the list until a later review finds it fixed.
type openFinding struct {
	ID       string          `json:"id"`
	Severity review.Severity `json:"severity"`
	Title    string          `json:"title"`
	Path     string          `json:"path"`
	// Line is as Commit has the file.
	Line   int    `json:"line"`
	Commit string `json:"commit"`
	// Automatic says that Blitz looks for it again in each review, without the agent.
	Automatic bool `json:"automatic,omitempty"`
}

// openFindings are those of the pull request's reviews so far, gravest first.
func (j *job) openFindings() (open []openFinding) {
	if j.status == nil || j.task.mode != reviewing {
		return nil
	}
	_ = json.Unmarshal([]byte(j.status.state.Get("open")), &open) // Before the first review there are none.
	return open
}

// narrowReview leaves a review of a push only the files that have changed since the last review.
func (j *job) narrowReview(ctx context.Context) error {
	j.toRead = j.diff
	if j.task.mode != reviewing {
		return nil
	}
	for _, f := range j.openFindings() {
		if !f.Automatic {
			j.inbox.Earlier = append(j.inbox.Earlier, f.ID)
		}
	}
	last := j.status.state.Get("head")
	if j.Event.Kind != PullUpdated || last == "" || last == j.commit {
		return nil
	}
	// After a force-push that commit may be gone, and then all is read again.
	_, err := j.checkout.Fetch(ctx, j.pull().BaseBranch, last)
	var changed []string
	if err == nil {
		changed, err = j.checkout.Changed(ctx, last, j.commit)
	}
	if err != nil {
		return context.Cause(ctx)
	}
	slices.Sort(changed)
	j.toRead = slices.DeleteFunc(slices.Clone(j.diff), func(file review.File) bool {
		_, found := slices.BinarySearch(changed, file.Path)
		return !found
	})
	if len(j.toRead)+len(j.openFindings())+len(j.inbox.Found) == 0 {
		j.needsNoReview = true
		return skip("none of the changed files differs from what the last review read")
	}
	if len(j.toRead) < len(j.diff) {
		j.note("It read the files that changed since %s.", j.site.commitLink(last))
	}
	return nil
}

// describeOpenFindings is for the agent.
func (j *job) describeOpenFindings() (text string) {
	for _, f := range j.openFindings() {
		if !f.Automatic {
			text += fmt.Sprintf("%s: %s, %s:%d, %s\n", f.ID, f.Severity, f.Path, f.Line, f.Title)
		}
	}
	return text
}

// updateOpenFindings adds a review's findings to the list, and resolves those that it found fixed.
func (j *job) updateOpenFindings(ctx context.Context, report *review.Report, findings []Finding) {
	if j.task.mode != reviewing {
		return
	}
	var open []openFinding
	for _, f := range findings {
		isAutomatic := slices.ContainsFunc(j.inbox.Found, func(own review.Finding) bool { return own.Path == f.Path && own.Title == f.Title })
		open = append(open, openFinding{
			ID:        f.fingerprint,
			Severity:  f.Severity,
			Title:     markup.Cut(f.Title, 120),
			Path:      markup.Cut(f.Path, 200),
			Line:      f.Line,
			Commit:    j.commit,
			Automatic: isAutomatic,
		})
	}
	verdict := report.Verdict
	for _, earlier := range j.openFindings() {
		switch {
		case slices.ContainsFunc(open, func(f openFinding) bool { return f.ID == earlier.ID }):
		case earlier.Automatic || slices.Contains(report.Fixed, earlier.ID):
			j.resolveFinding(ctx, earlier)
		default:
			open = append(open, earlier)
			if earlier.Severity != review.Low {
				verdict = review.NeedsWork
			}
		}
	}
	slices.SortStableFunc(open, func(a, b openFinding) int { return b.Severity.Rank() - a.Severity.Rank() })
	j.status.state.Set("open", encodeFindings(open))
	j.status.state.Set("verdict", verdict)
	j.status.state.Set("base", j.pull().BaseBranch)
	if len(report.Unread) == 0 && !j.Result.IsError {
		j.status.state.Set("head", j.commit)
	}
}

// encodeFindings keeps as many as fit, from the first.
func encodeFindings(open []openFinding) string {
	for {
		encoded, _ := json.Marshal(open) // Any text can be encoded.
		if len(url.QueryEscape(string(encoded))) <= maxOpenBytes {
			return string(encoded)
		}
		open = open[:len(open)-1]
	}
}

func (j *job) resolveFinding(ctx context.Context, fixed openFinding) {
	j.fixed = append(j.fixed, fixed)
	for _, c := range j.comments {
		if c.Own && c.Place != "" && !c.Resolved && readMarker(c.Body).Get("finding") == fixed.ID {
			j.answerThread(ctx, c.Discussion, "This is settled as of "+j.site.commitLink(j.commit)+".", true)
		}
	}
}

// recallReviews reads what earlier reviews found, for a job that was skipped before it
// knew. Otherwise a push that gets no review, or any new label, would pass fail-on.
func (j *job) recallReviews(ctx context.Context) (err error) {
	// The job of a comment in the conversation is no check of the pull request's commit.
	isCheck := j.task.mode == reviewing || j.Event.Kind == PullUpdated || j.Event.IsPull && strings.HasPrefix(j.Event.Name, "pull_request")
	if j.FailOn == "" || !isCheck || j.task.mode == reviewing && j.status != nil {
		return nil
	}
	j.task = task{mode: reviewing}
	j.thread, err = j.Forge.Thread(ctx, j.Event)
	if err == nil {
		j.comments, err = j.Forge.Comments(ctx, j.thread)
	}
	if err != nil {
		return fmt.Errorf("fail-on: read the earlier reviews: %w", err)
	}
	j.status = j.newStatusComment()
	return nil
}

// verdict is that of the pull request's reviews so far, or "". A job that skips a
// review has it too, or a second run of a failed job would let the change through.
func (j *job) verdict() string {
	if j.status != nil && j.task.mode == reviewing {
		return j.status.state.Get("verdict")
	}
	if report := j.inbox.Report(); report != nil {
		return report.Verdict
	}
	return ""
}

// gates reports whether the job is a check that a merge may depend on.
func (j *job) gates() bool { return j.FailOn != "" && j.task.mode == reviewing }

// gate fails a review job that fail-on is to fail.
func (j *job) gate() error {
	if !j.gates() {
		return nil
	}
	var gravest review.Severity
	if open := j.openFindings(); len(open) > 0 {
		gravest = open[0].Severity
	}
	if err := review.Gate(j.verdict(), gravest, j.FailOn, "fail-on"); err != nil {
		return err
	}
	if j.Skipped != "" && j.isUnreviewed() {
		return streamio.Fail(streamio.Failed, "fail-on passes only a commit that has been reviewed, and this job skipped it: %s. "+
			"Someone with write access can comment %q, and then run this job again", j.Skipped, j.Phrase+" review")
	}
	return nil
}

// isUnreviewed reports whether a commit that could be merged has had no whole review.
func (j *job) isUnreviewed() bool {
	pull := j.pull()
	if pull == nil || j.status == nil || pull.Closed || pull.Moved || j.needsNoReview {
		return false
	}
	return j.status.state.Get("head") != pull.Head
}
