package action

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/rest"
	"github.com/blitz-runner/blitz/ci/review"
)

// GitHub takes no comment on a file with a larger diff, and refuses the whole review for one.
const (
	maxFileDiffBytes = 500 << 10
	maxFileDiffLines = 20_000
)

// Post writes in the conversation, or in the comment's review thread.
func (f *Forge) Post(ctx context.Context, t *ci.Thread, c ci.Comment) (id int64, err error) {
	var posted interface{ GetID() int64 }
	root, _ := strconv.ParseInt(c.Discussion, 10, 64)
	switch {
	case root != 0 && c.ID != 0:
		posted, _, err = f.api.PullRequests.EditComment(ctx, f.owner, f.repo, c.ID, &github.PullRequestComment{Body: &c.Body})
	case root != 0:
		posted, err = f.reply(ctx, t.Number, root, c.Body)
	case c.ID != 0:
		posted, _, err = f.api.Issues.EditComment(ctx, f.owner, f.repo, c.ID, &github.IssueComment{Body: &c.Body})
	default:
		posted, _, err = f.api.Issues.CreateComment(ctx, f.owner, f.repo, t.Number, &github.IssueComment{Body: &c.Body})
	}
	if statusOf(err) == http.StatusNotFound {
		return 0, fmt.Errorf("%w: %w", ci.ErrGone, err)
	}
	if t.Pull != nil {
		return posted.GetID(), needs("pull-requests: write", err)
	}
	return posted.GetID(), needs("issues: write", err)
}

// reply uses the endpoint for replies: go-github's request lacks fields that GitHub's description requires.
func (f *Forge) reply(ctx context.Context, number int, root int64, body string) (posted *github.PullRequestComment, err error) {
	path := fmt.Sprintf("repos/%s/pulls/%d/comments/%d/replies", f.site.Name, number, root)
	request, err := f.api.NewRequest(http.MethodPost, path, &github.PullRequestComment{Body: &body})
	if err == nil {
		_, err = f.api.Do(ctx, request, &posted)
	}
	return posted, err
}

// Review posts one review. It only comments: approving is for people.
func (f *Forge) Review(ctx context.Context, t *ci.Thread, findings []ci.Finding) error {
	request := &github.PullRequestReviewRequest{CommitID: &t.Pull.Head, Event: new("COMMENT")}
	var outside []ci.Finding
	for _, finding := range findings {
		at := finding.At
		if at == nil || len(at.Patch) > maxFileDiffBytes || strings.Count(at.Patch, "\n") > maxFileDiffLines {
			outside = append(outside, finding)
			continue
		}
		comment := &github.DraftReviewComment{Path: &at.Path, Body: new(finding.Inline("suggestion"))}
		comment.Side, comment.Line = side(at.Last)
		if at.First != at.Last {
			comment.StartSide, comment.StartLine = side(at.First)
		}
		request.Comments = append(request.Comments, comment)
	}
	request.Body = new(ci.ReviewBody(outside))
	_, _, err := f.api.PullRequests.CreateReview(ctx, f.owner, f.repo, t.Number, request)
	if statusOf(err) == http.StatusUnprocessableEntity {
		// GitHub refuses the whole review for one line, or a commit, that it cannot place.
		request.CommitID = nil
		request.Comments = nil
		request.Body = new(ci.ReviewBody(findings))
		_, _, err = f.api.PullRequests.CreateReview(ctx, f.owner, f.repo, t.Number, request)
	}
	return needs("pull-requests: write", err)
}

func side(line review.Line) (*string, *int) {
	if line.New == 0 {
		return new("LEFT"), &line.Old
	}
	return new("RIGHT"), &line.New
}

// Label implements [ci.Forge].
func (f *Forge) Label(ctx context.Context, t *ci.Thread, labels []string) error {
	_, _, err := f.api.Issues.AddLabelsToIssue(rest.Repeatable(ctx), f.owner, f.repo, t.Number, labels)
	return needs("issues: write", err)
}

// Propose opens or updates the branch's pull request.
func (f *Forge) Propose(ctx context.Context, p ci.Proposal) (string, error) {
	open, err := f.openPulls(ctx, f.owner, p.Branch, p.Base)
	var pull *github.PullRequest
	if len(open) > 0 {
		pull, _, err = f.api.PullRequests.Edit(ctx, f.owner, f.repo, open[0].GetNumber(), &github.PullRequest{Title: &p.Title, Body: &p.Body})
		if err == nil && pull.GetDraft() && !p.Draft {
			err = f.markReady(ctx, pull)
		}
	} else if err == nil {
		request := &github.NewPullRequest{Title: &p.Title, Body: &p.Body, Head: &p.Branch, Base: &p.Base, Draft: &p.Draft}
		pull, _, err = f.api.PullRequests.Create(ctx, f.owner, f.repo, request)
	}
	switch status := statusOf(err); {
	case status == http.StatusForbidden:
		err = fmt.Errorf(`%w: the token needs the permission pull-requests: write and, in Settings > Actions > General, `+
			`"Allow GitHub Actions to create and approve pull requests"`, ci.ErrRefused)
	case status == http.StatusUnprocessableEntity && strings.Contains(err.Error(), "Draft pull requests are not supported"):
		err = fmt.Errorf("%w: this repository has no draft pull requests", ci.ErrRefused)
	}
	return pull.GetHTMLURL(), err
}

// Proposed implements [ci.Forge].
func (f *Forge) Proposed(ctx context.Context, branch, base string) (ci.Proposed, error) {
	open, err := f.openPulls(ctx, f.owner, branch, base)
	if len(open) == 0 {
		return ci.Proposed{}, needs("pull-requests: write", err)
	}
	return ci.Proposed{Number: open[0].GetNumber(), URL: open[0].GetHTMLURL()}, nil
}

func (f *Forge) openPulls(ctx context.Context, owner, branch, base string) ([]*github.PullRequest, error) {
	pulls, _, err := f.api.PullRequests.List(ctx, f.owner, f.repo, &github.PullRequestListOptions{State: "open", Head: owner + ":" + branch, Base: base})
	// A server that only resembles GitHub may ignore the filter, and list someone else's.
	return slices.DeleteFunc(pulls, func(pull *github.PullRequest) bool {
		head := pull.GetHead()
		return head.GetRef() != branch || !strings.EqualFold(head.GetRepo().GetOwner().GetLogin(), owner)
	}), err
}
