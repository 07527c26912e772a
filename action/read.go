package action

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"
	"golang.org/x/sync/errgroup"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/rest"
)

// Thread reads an issue or a pull request, and pins the latter's commit.
func (f *Forge) Thread(ctx context.Context, e ci.Event) (*ci.Thread, error) {
	if !e.IsPull {
		issue, _, err := f.api.Issues.Get(ctx, f.owner, f.repo, e.Number)
		return &ci.Thread{Number: e.Number, Title: issue.GetTitle(), Body: issue.GetBody(), Author: issue.GetUser().GetLogin()}, needs("issues: write", err)
	}
	found, _, err := f.api.PullRequests.Get(ctx, f.owner, f.repo, e.Number)
	if err != nil {
		return nil, needs("pull-requests: write", err)
	}
	pull := &ci.Pull{
		Branch: found.GetHead().GetRef(), BaseBranch: found.GetBase().GetRef(), Head: e.Commit,
		Fork: isFork(found), Draft: found.GetDraft(), Closed: found.GetState() != "open",
	}
	if pull.Head == "" {
		if pull.Head, err = f.headAt(ctx, found, e.At); err != nil {
			return nil, err
		}
	}
	pull.Moved = pull.Head != found.GetHead().GetSHA()
	if pull.Fork {
		pull.Ref = fmt.Sprintf("refs/pull/%d/head", e.Number)
	}
	// The recorded base can be older than a merge of the base branch into the head.
	base := url.QueryEscape(pull.BaseBranch)
	if pull.Closed {
		base = found.GetBase().GetSHA()
	}
	if pull.MergeBase, err = f.mergeBase(ctx, base, pull.Head); err != nil {
		return nil, needs("contents: read", err)
	}
	isOwn, err := f.ownership(ctx)
	return &ci.Thread{Number: e.Number, Title: found.GetTitle(), Body: found.GetBody(), Author: found.GetUser().GetLogin(), Own: isOwn(found.User), Pull: pull}, err
}

// mergeBase falls back on a comparison's second page. The first has the patches
// of up to 300 files, and fails when those take too long to make.
func (f *Forge) mergeBase(ctx context.Context, base, head string) (string, error) {
	var comparison struct {
		MergeBase struct{ SHA string } `json:"merge_base_commit"`
	}
	path := fmt.Sprintf("repos/%s/compare/%s...%s?per_page=1", f.site.Name, base, head)
	err := f.get(rest.Once(ctx), path, &comparison)
	if err != nil {
		err = f.get(ctx, path+"&page=2", &comparison)
	}
	return comparison.MergeBase.SHA, err
}

// get is for what go-github has no method for, or would decode far more of than is needed.
func (f *Forge) get(ctx context.Context, path string, into any) error {
	request, err := f.api.NewRequest(http.MethodGet, path, nil)
	if err == nil {
		_, err = f.api.Do(ctx, request, into)
	}
	return err
}

// headAt finds where a pull request's branch was at a time. It goes by GitHub's
// record of pushes, since a commit's own dates are its author's to choose.
func (f *Forge) headAt(ctx context.Context, pull *github.PullRequest, at time.Time) (string, error) {
	head := pull.GetHead()
	quiet := head.GetRepo().GetPushedAt().Before(at)
	if head.Repo == nil || quiet && !isFork(pull) {
		return head.GetSHA(), nil
	}
	var pushes []struct {
		After     string
		Timestamp time.Time
	}
	query := url.Values{"ref": {"refs/heads/" + head.GetRef()}, "per_page": {"100"}}
	err := f.get(ctx, "repos/"+head.GetRepo().GetFullName()+"/activity?"+query.Encode(), &pushes)
	for _, push := range pushes { // newest first
		if push.Timestamp.Before(at) {
			return push.After, nil
		}
	}
	if !isFork(pull) || quiet && len(pushes) == 0 {
		return head.GetSHA(), nil
	}
	return "", errors.Join(errors.New("the fork was pushed to after the request, and its earlier commit is unknown; look at it, and ask again"), err)
}

// Comments reads the conversation, the reviews and the review threads.
func (f *Forge) Comments(ctx context.Context, t *ci.Thread) ([]ci.Comment, error) {
	var (
		group   errgroup.Group
		isOwn   func(*github.User) bool
		plain   []*github.IssueComment
		reviews []*github.PullRequestReview
		onLines []*github.PullRequestComment
	)
	group.Go(func() (err error) {
		plain, err = all(func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
			return f.api.Issues.ListComments(ctx, f.owner, f.repo, t.Number, &github.IssueListCommentsOptions{ListOptions: page})
		})
		return err
	})
	if t.Pull != nil {
		group.Go(func() (err error) {
			reviews, err = all(func(page github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
				return f.api.PullRequests.ListReviews(ctx, f.owner, f.repo, t.Number, &page)
			})
			return err
		})
		group.Go(func() (err error) {
			onLines, err = all(func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
				return f.api.PullRequests.ListComments(ctx, f.owner, f.repo, t.Number, &github.PullRequestListCommentsOptions{ListOptions: page})
			})
			return err
		})
	}
	group.Go(func() (err error) {
		isOwn, err = f.ownership(ctx)
		return err
	})
	err := group.Wait()

	var comments []ci.Comment
	add := func(author *github.User, c ci.Comment) {
		c.Author = author.GetLogin()
		c.Own = isOwn(author)
		comments = append(comments, c)
	}
	for _, c := range plain {
		add(c.User, ci.Comment{ID: c.GetID(), Body: c.GetBody(), Created: c.GetCreatedAt().Time, Updated: c.GetUpdatedAt().Time})
	}
	for _, r := range reviews {
		// A person's token also lists the review that they are still writing.
		if r.GetState() != "PENDING" {
			add(r.User, ci.Comment{ID: r.GetID(), Body: r.GetBody(), Created: r.GetSubmittedAt().Time})
		}
	}
	for _, c := range onLines {
		add(c.User, ci.Comment{
			ID: c.GetID(), Body: c.GetBody(), Created: c.GetCreatedAt().Time, Updated: c.GetUpdatedAt().Time,
			Discussion: discussion(c), Place: place(c),
		})
	}
	return comments, err
}

// Failures reads a run's jobs, or a commit's check runs and statuses.
func (f *Forge) Failures(ctx context.Context, commit string, run int64) (failures []ci.Failure, err error) {
	if run != 0 {
		jobs, err := all(func(page github.ListOptions) ([]*github.WorkflowJob, *github.Response, error) {
			list, response, err := f.api.Actions.ListWorkflowJobs(ctx, f.owner, f.repo, run, &github.ListWorkflowJobsOptions{ListOptions: page})
			if err != nil {
				return nil, nil, err
			}
			return list.Jobs, response, nil
		})
		for _, job := range jobs {
			if failed(job.GetConclusion()) {
				failures = append(failures, ci.Failure{Name: job.GetName(), Log: f.log(job.GetID())})
			}
		}
		return failures, needs("actions: read", err)
	}
	checks, checksErr := all(func(page github.ListOptions) ([]*github.CheckRun, *github.Response, error) {
		list, response, err := f.api.Checks.ListCheckRunsForRef(ctx, f.owner, f.repo, commit, &github.ListCheckRunsOptions{ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return list.CheckRuns, response, nil
	})
	for _, check := range checks {
		if failed(check.GetConclusion()) {
			failure := ci.Failure{Name: check.GetName(), Summary: check.GetOutput().GetTitle() + "\n" + check.GetOutput().GetSummary()}
			if check.GetApp().GetSlug() == "github-actions" {
				failure.Log = f.log(check.GetID()) // a job and its check run share an id
			}
			failures = append(failures, failure)
		}
	}
	statuses, err := all(func(page github.ListOptions) ([]*github.RepoStatus, *github.Response, error) {
		combined, response, err := f.api.Repositories.GetCombinedStatus(ctx, f.owner, f.repo, commit, &page)
		if err != nil {
			return nil, nil, err
		}
		return combined.Statuses, response, nil
	})
	for _, status := range statuses {
		if failed(status.GetState()) {
			failures = append(failures, ci.Failure{Name: status.GetContext(), Summary: status.GetDescription()})
		}
	}
	return failures, errors.Join(needs("checks: read", checksErr), needs("statuses: read", err))
}

// log ends at the last error, since clean-up steps follow the one that failed.
func (f *Forge) log(job int64) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		text, err := rest.Log(ctx, f.api.Client(), fmt.Sprintf("%srepos/%s/actions/jobs/%d/logs", f.api.BaseURL, f.site.Name, job))
		if err != nil {
			return "", fmt.Errorf("%w (the token needs actions: read)", err)
		}
		if i := strings.LastIndex(text, "##[error]"); i >= 0 {
			line, _, _ := strings.Cut(text[i:], "\n")
			text = text[:i] + line
		}
		return text, nil
	}
}
