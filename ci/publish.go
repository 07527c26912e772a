package ci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/streamio"
)

// publish posts the review and delivers the change that the turn left.
func (j *job) publish(ctx context.Context) error {
	var err error
	if report := j.inbox.Report(); report != nil {
		err = j.publishReview(ctx, report)
		if !j.Result.IsError {
			err = errors.Join(review.UnreadError(report.Unread), err)
		}
	} else if j.task.mode == reviewing && !j.Result.IsError {
		err = errors.New("the agent gave no verdict, so the change was not reviewed")
	}
	if j.task.mode == working {
		err = errors.Join(err, j.publishChange(ctx))
	}
	return err
}

// publishChange chooses where the change goes. Only finished work reaches a branch that exists.
func (j *job) publishChange(ctx context.Context) error {
	if left := j.checkout.Left(); len(left) > 0 {
		names := markup.Cut(j.masker.Mask(strings.Join(left, ", ")), 300)
		j.note("Changes to files that were untracked before the agent started are not published: %s.", markup.Code(names))
	}
	if left := j.Result.LeftOut; len(left) > 0 {
		names := markup.Cut(j.masker.Mask(strings.Join(left, ", ")), 300)
		j.note("The agent made ignored or blocked files, which are not published and stay in the job's checkout: %s.", markup.Code(names))
	}
	change, err := j.checkout.Change(ctx, j.commit, j.snapshot)
	if err != nil || change == nil {
		return err
	}
	d := Delivery{Change: change, Base: j.branch, Title: j.description.title, Body: cmp.Or(j.description.body, j.Result.Result)}
	d.ChecksChanged = j.Result.ChecksChanged
	name := j.Options.Branch
	if t := j.thread; t != nil {
		name = fmt.Sprintf("blitz/%d", t.Number)
		if t.Pull == nil {
			d.Title = cmp.Or(d.Title, markup.Visible(t.Title))
			d.Closes = t.Number
		}
	}
	switch j.Result.Status {
	case streamio.Success:
	case streamio.VerifyFailed:
		d.Unfinished = "it fails `verify`"
	case streamio.Incomplete:
		d.Unfinished = "the agent gave up"
	case streamio.MaxCost, streamio.Timeout, streamio.MaxTurns:
		d.Unfinished = fmt.Sprintf("the agent was stopped by its limit (`%s`)", j.Result.Status)
	default:
		d.PatchOnly = true
	}
	switch {
	case j.foreign():
		d.PatchOnly = true
		j.note("Blitz cannot push to a fork, so the change is offered as a patch.")
	case d.Unfinished != "":
		d.Branch = DraftBranch(name, change)
	case j.pull() != nil, j.issue.url != "":
		d.Branch = j.branch
	case j.thread == nil:
		d.Branch = name
	default:
		// One new issue can start two jobs at once, by its text and by its label. Publish reports a remote that fails.
		d.Branch = j.issue.branch
		if tip, _ := j.checkout.Tip(ctx, d.Branch); tip != "" {
			d.PatchOnly = true
			j.note("Another run proposed %s for this issue meanwhile, so this change is offered as a patch. Ask again to add to that work.", markup.Code(d.Branch))
		}
	}
	d.Title, d.Body = markup.Unclosing(j.masker.Mask(d.Title)), markup.Unclosing(j.masker.Mask(d.Body))
	publisher := Publisher{Forge: j.Forge, Checkout: j.checkout, Masker: j.masker, Policy: j.Policy, Artifacts: j.Artifacts}
	if j.Published, err = publisher.Publish(ctx, d); j.Published.Branch == j.issue.branch && j.Published.Branch != "" {
		j.PullURL = cmp.Or(j.PullURL, j.issue.url)
	}
	return err
}
