package action

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/review"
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
		if at == nil {
			outside = append(outside, finding)
			continue
		}
		comment := &github.DraftReviewComment{Path: &at.Path, Body: new(finding.Inline("suggestion"))}
		if comment.Side, comment.Line = side(at.Last); at.First != at.Last {
			comment.StartSide, comment.StartLine = side(at.First)
		}
		request.Comments = append(request.Comments, comment)
	}
	request.Body = new(ci.ReviewBody(outside))
	_, _, err := f.api.PullRequests.CreateReview(ctx, f.owner, f.repo, t.Number, request)
	if statusOf(err) == http.StatusUnprocessableEntity {
		// GitHub refuses the whole review for one line, or a commit, that it cannot place.
		request.CommitID, request.Comments, request.Body = nil, nil, new(ci.ReviewBody(findings))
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

// Propose opens or updates the branch's pull request.
func (f *Forge) Propose(ctx context.Context, p ci.Proposal) (string, error) {
	open, err := f.openPulls(ctx, f.owner, p.Branch, p.Base)
	var pull *github.PullRequest
	if len(open) > 0 {
		pull, _, err = f.api.PullRequests.Edit(ctx, f.owner, f.repo, open[0].GetNumber(), &github.PullRequest{Title: &p.Title, Body: &p.Body})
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
func (f *Forge) Proposed(ctx context.Context, branch, base string) (string, error) {
	open, err := f.openPulls(ctx, f.owner, branch, base)
	if len(open) == 0 {
		return "", needs("pull-requests: write", err)
	}
	return open[0].GetHTMLURL(), nil
}

func (f *Forge) openPulls(ctx context.Context, owner, branch, base string) ([]*github.PullRequest, error) {
	pulls, _, err := f.api.PullRequests.List(ctx, f.owner, f.repo, &github.PullRequestListOptions{State: "open", Head: owner + ":" + branch, Base: base})
	return pulls, err
}

// Sign builds the commit through the API. GitHub signs one that an App makes
// without naming an author, and unlike its simpler APIs this one keeps modes and links.
func (f *Forge) Sign(ctx context.Context, from *checkout.Checkout, c checkout.Commit) error {
	tree, err := f.uploadTree(ctx, from, c.Change)
	if err != nil {
		return needs("contents: write", err)
	}
	commit := &github.Commit{Message: &c.Message, Tree: tree}
	for _, parent := range c.Parents() {
		commit.Parents = append(commit.Parents, &github.Commit{SHA: &parent})
	}
	if commit, _, err = f.api.Git.CreateCommit(ctx, f.owner, f.repo, commit, nil); err != nil {
		return err
	}
	if !commit.GetVerification().GetVerified() {
		return fmt.Errorf("GitHub did not sign the commit (%s); signed-commits needs the workflow's token or an App's", commit.GetVerification().GetReason())
	}
	ref := &github.Reference{Ref: new("refs/heads/" + c.Branch), Object: &github.GitObject{SHA: commit.SHA}}
	if c.Tip == "" {
		_, _, err = f.api.Git.CreateRef(ctx, f.owner, f.repo, ref)
	} else {
		_, _, err = f.api.Git.UpdateRef(ctx, f.owner, f.repo, ref, false)
	}
	return err
}

func (f *Forge) uploadTree(ctx context.Context, from *checkout.Checkout, change *checkout.Change) (*github.Tree, error) {
	var deleted, written []*github.TreeEntry
	for _, file := range change.Files {
		entry := &github.TreeEntry{Path: &file.Path, Mode: &file.Mode, Type: new("blob")}
		if file.Mode == "160000" {
			entry.Type = new("commit")
		}
		if file.Blob == "" {
			deleted = append(deleted, entry)
			continue
		}
		if entry.SHA, written = &file.Blob, append(written, entry); entry.GetType() == "commit" {
			continue
		}
		content, err := from.Blob(ctx, file.Blob)
		if err != nil {
			return nil, err
		}
		blob := &github.Blob{Content: new(base64.StdEncoding.EncodeToString([]byte(content))), Encoding: new("base64")}
		if _, _, err := f.api.Git.CreateBlob(ctx, f.owner, f.repo, blob); err != nil {
			return nil, err
		}
	}
	parent, _, err := f.api.Git.GetCommit(ctx, f.owner, f.repo, change.Parent)
	if err != nil {
		return nil, err
	}
	// Deletions go first, so that a file can take a folder's name.
	tree, _, err := f.api.Git.CreateTree(ctx, f.owner, f.repo, parent.GetTree().GetSHA(), append(deleted, written...))
	if err == nil && tree.GetSHA() != change.Tree {
		err = fmt.Errorf("GitHub built the tree %s, which is not the local %s", tree.GetSHA(), change.Tree)
	}
	return tree, err
}
