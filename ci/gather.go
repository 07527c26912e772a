package ci

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/blitz-runner/blitz/ci/internal/markup"
)

// What is read of failed checks: how many logs, and the bytes at the end of each.
const (
	maxLogs    = 5
	maxLogTail = 8_000
)

// gather reads the thread and the failed checks, and skips work that is stale or done.
func (j *job) gather(ctx context.Context) error {
	j.commit = j.Event.Commit
	j.branch = j.Event.Branch
	run := j.Event.Run
	if j.Event.Number != 0 {
		if err := j.readThread(ctx); err != nil {
			return err
		}
	}
	if pull := j.pull(); pull != nil {
		j.commit = pull.Head
		j.branch = pull.Branch
		run = cmp.Or(run, pull.Run)
	}
	if err := j.suitTask(); err != nil {
		return err
	}
	if err := j.applyOrders(); err != nil {
		return err
	}
	if err := j.boundFollowUp(ctx); err != nil {
		return err
	}
	if j.task.mode == working && j.Event.At.IsZero() {
		j.leaveOutStrangers(ctx)
	} else {
		j.readLinkedIssue(ctx)
	}
	if j.failures == "" && (j.pull() != nil || run != 0) {
		j.failures = j.readFailures(ctx, run)
	}
	return nil
}

func (j *job) readThread(ctx context.Context) (err error) {
	thread, err := j.Forge.Thread(ctx, j.Event)
	if err == nil {
		j.comments, err = j.readComments(ctx, thread)
	}
	if err != nil {
		j.answerUnread()
		return fmt.Errorf("read #%d: %w", j.Event.Number, err)
	}
	j.thread = thread
	if err := j.chooseFollowUp(ctx); err != nil {
		return err
	}
	j.status = j.newStatusComment()
	if j.Event.Title != "" {
		thread.Title = j.Event.Title
		thread.Body = j.Event.Body
	} else if slices.ContainsFunc(j.comments, func(c Comment) bool { return c.Edit && j.unseen(c) }) {
		return fmt.Errorf("the title or description changed after %s asked; read it, and ask again", j.Event.Actor.Login)
	}
	return nil
}

// readComments returns a thread's comments, oldest first.
func (j *job) readComments(ctx context.Context, thread *Thread) ([]Comment, error) {
	comments, err := j.Forge.Comments(ctx, thread)
	slices.SortStableFunc(comments, func(a, b Comment) int { return a.Created.Compare(b.Created) })
	return comments, err
}

// unseen reports whether someone else wrote or changed a comment after the actor acted.
func (j *job) unseen(c Comment) bool {
	return !j.Event.At.IsZero() && c.Author != j.Event.Actor.Login && (c.Created.After(j.Event.At) || c.Updated.After(j.Event.At))
}

// leaveOutStrangers is for work that nobody started who had read the thread. It keeps
// Blitz's comments, and those of the people whom the forge confirms to have write access.
func (j *job) leaveOutStrangers(ctx context.Context) {
	const maxAuthors = 30 // Each costs a call, so the newest come first.
	writers := map[string]bool{}
	for _, c := range slices.Backward(j.comments) {
		if _, asked := writers[c.Author]; !asked && !c.byBlitz() && len(writers) < maxAuthors {
			may, err := j.Forge.CanWrite(ctx, User{ID: c.AuthorID, Login: c.Author})
			writers[c.Author] = may && err == nil
		}
	}
	all := len(j.comments)
	j.comments = slices.DeleteFunc(j.comments, func(c Comment) bool { return !c.byBlitz() && !writers[c.Author] })
	if left := all - len(j.comments); left > 0 {
		j.note("Nobody asked for this run, so comments of people without write access were left out: %d.", left)
	}
}

// suitTask fits the task to the state of the thread.
func (j *job) suitTask() error {
	if j.task.fixed && j.foreign() {
		j.readOnly("a fixed prompt may write only for the repository's own branches")
	}
	if j.thread == nil {
		return nil
	}
	if j.thread.Confidential {
		j.readOnly("a branch would show the confidential issue to others")
	}
	pull := j.pull()
	automatic := j.Event.Kind == PullUpdated && j.task.mode == reviewing
	switch {
	case j.status.answered:
		return skip("Blitz has handled this event already")
	case pull == nil:
	case j.Event.Kind == PullUpdated && pull.Moved:
		return skip("a later push has replaced this commit")
	case automatic && (pull.Draft || pull.Closed):
		return skipf("the %s is a draft or is closed", j.site.PullNoun)
	case j.outsider && j.task.mode == reviewing && j.status.reviews >= j.MaxReviews:
		return skipf("the %s has had its %d reviews; someone with write access can ask for more", j.site.PullNoun, j.MaxReviews)
	case pull.Closed:
		j.readOnly("the " + j.site.PullNoun + " is closed")
	case pull.Moved:
		j.note("The branch moved after the request. Blitz used %.7s, where it was then.", pull.Head)
	}
	return nil
}

// foreign reports whether the commit comes from outside the repository.
func (j *job) foreign() bool { return j.Event.Foreign || j.pull() != nil && j.pull().Fork }

// readFailures describes the failed checks. The job can do without them.
func (j *job) readFailures(ctx context.Context, run int64) string {
	failures, err := j.Forge.Failures(ctx, j.commit, run)
	if err != nil {
		j.note("Blitz could not read all of the checks: %s", markup.Line(err.Error(), 300))
	}
	parts := make([]string, len(failures))
	var group errgroup.Group
	for i, failure := range failures {
		parts[i] = "Failed: " + markup.Cut(markup.Visible(failure.Name+"\n"+failure.Summary), 1000) + "\n"
		if failure.Log == nil || i >= maxLogs {
			continue
		}
		group.Go(func() error {
			log, err := failure.Log(ctx)
			parts[i] += "The end of its log:\n" + logTail(log) + "\n"
			return err
		})
	}
	if err := group.Wait(); err != nil {
		j.note("Blitz could not read a failed job's log: %s", markup.Line(err.Error(), 300))
	}
	return markup.Cut(strings.Join(parts, ""), (maxLogs+1)*maxLogTail)
}

// logTail drops the colours and time stamps that would fill the space.
func logTail(log string) string {
	noise := regexp.MustCompile(`(?m)\x1b\[[0-9;]*[A-Za-z]|^\d{4}-\d\d-\d\dT[\d:.]+Z |\r`)
	log = noise.ReplaceAllString(log[max(0, len(log)-4*maxLogTail):], "")
	return strings.ToValidUTF8(log[max(0, len(log)-maxLogTail):], "")
}
