package ci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/streamio"
)

// publish posts the review and delivers the change that the turn left.
func (j *job) publish(ctx context.Context, result *streamio.Result) (err error) {
	report := j.inbox.Report()
	if !result.IsError && (report != nil || j.task.mode == reviewing) {
		err = review.Incomplete(report, j.masker.Mask)
	}
	if report != nil {
		err = errors.Join(err, j.publishReview(ctx, report))
	}
	if j.task.mode == working {
		notPublished := j.publishChange(ctx)
		if notPublished == nil && !j.Result.IsError && (j.Patch == "" || j.Published.Branch == j.branch) {
			j.publishAnswers(ctx)
		}
		err = errors.Join(err, notPublished)
	}
	j.offerApproval()
	return errors.Join(err, j.publishLabels(ctx))
}

func (j *job) noteLeftOut() {
	if left := j.checkout.Left(); len(left) > 0 {
		names := markup.Cut(j.masker.Mask(strings.Join(left, ", ")), 300)
		j.note("Changes to files that were untracked before the agent started are not published: %s.", markup.Code(names))
	}
	if left := j.Result.LeftOut; len(left) > 0 {
		names := markup.Cut(j.masker.Mask(strings.Join(left, ", ")), 300)
		j.note("The agent made ignored or blocked files, which are not published and stay in the job's checkout: %s.", markup.Code(names))
	}
}

func (j *job) publishChange(ctx context.Context) error {
	j.noteLeftOut()
	change, err := j.checkout.Change(ctx, j.commit, j.snapshot)
	if err == nil && j.base != nil {
		change, err = j.checkout.WithMerge(ctx, change, j.commit, j.base)
	}
	if err != nil {
		return err
	}
	publisher := Publisher{Forge: j.Forge, Checkout: j.checkout, Masker: j.masker, Policy: j.Policy, Artifacts: j.Artifacts}
	d := j.newDelivery(change)
	if change == nil {
		return j.finishDraft(ctx, publisher, d)
	}
	var unresolved error
	if path := change.Unresolved(); path != "" {
		d.PatchOnly = true
		unresolved = streamio.Fail(streamio.Incomplete, "the merge still has a conflict in %s, so it was not pushed", path)
	}
	j.merged = change.Merged
	if err := j.chooseBranch(ctx, &d); err != nil {
		d.PatchOnly = true
		unresolved = err
	}
	j.Published, err = publisher.Publish(ctx, d)
	if j.Published.Branch == j.issue.branch && j.Published.Branch != "" {
		j.PullURL = cmp.Or(j.PullURL, j.issue.url)
	}
	if j.carriedOnto != "" && j.Published.Commit != "" {
		checked := ", where nothing has checked it"
		if j.carriedChecked {
			checked = " and checked there"
		}
		j.note("The branch had moved, so the change was made again on %s%s.", j.site.commitLink(j.carriedOnto), checked)
	}
	return errors.Join(unresolved, err)
}

// newDelivery describes a change, which may be nil, and how far the agent got with it.
func (j *job) newDelivery(change *checkout.Change) Delivery {
	d := Delivery{
		Change:        change,
		Base:          j.branch,
		Title:         j.description.title,
		Body:          markup.Unclosing(j.masker.Mask(cmp.Or(j.description.body, j.Result.Result))),
		ChecksChanged: j.Result.ChecksChanged,
		Carry:         j.carry,
		Evidence: func(ctx context.Context, pushed *checkout.Change, done Published) string {
			j.Files = done.Files
			if pushed != nil {
				j.tryWithoutFix(ctx, pushed)
			}
			return j.evidence(done.Commit)
		},
	}
	if t := j.thread; t != nil && t.Pull == nil {
		d.Title = cmp.Or(d.Title, markup.Visible(t.Title))
		d.Closes = t.Number
	}
	d.Title = markup.Unclosing(j.masker.Mask(d.Title))
	switch j.Result.Status {
	case streamio.Success:
	case streamio.VerifyFailed:
		d.Unfinished = "it fails `verify`"
	case streamio.Incomplete:
		d.Unfinished = GaveUp(j.masker.Mask(j.Result.Error))
	case streamio.MaxCost, streamio.Timeout, streamio.MaxTurns:
		d.Unfinished = fmt.Sprintf("the agent was stopped by its limit (`%s`)", j.Result.Status)
	default:
		d.PatchOnly = true
	}
	return d
}

// chooseBranch says where a change goes. Unfinished work reaches only a draft's branch.
func (j *job) chooseBranch(ctx context.Context, d *Delivery) error {
	name := j.Options.Branch
	if j.thread != nil {
		name = fmt.Sprintf("blitz/%d", j.thread.Number)
	}
	switch {
	case j.foreign():
		d.PatchOnly = true
		j.note("Blitz cannot push to a fork, so the change is offered as a patch.")
	case j.draft() != nil && !d.PatchOnly:
		return j.continueDraft(ctx, d, j.draft(), d.Change.Tree)
	case d.Unfinished != "":
		d.Branch = DraftBranch(name, d.Change)
	case j.pull() != nil, j.issue.pull != nil:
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
	return nil
}

// finishDraft marks a draft ready that needed no further change. An agent that only
// answered a question about it has not described it, and so leaves it as it is.
func (j *job) finishDraft(ctx context.Context, publisher Publisher, d Delivery) error {
	draft := j.draft()
	failing := j.baseline != nil && j.baseline.ExitCode != 0
	if draft == nil || j.Result.IsError || failing || j.DryRun {
		return nil
	}
	if j.description.title == "" {
		j.noteNotCalledFinished()
		return nil
	}
	if err := j.continueDraft(ctx, &d, draft, j.commit); err != nil {
		return err
	}
	return publisher.propose(ctx, publisher.withSafeText(d), &j.Published)
}
