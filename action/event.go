package action

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/runner/kit/env"
)

// payload is the union of the events that Blitz reads. A comment on an issue
// has a subset of the fields of one on a line.
type payload struct {
	Action   string                     `json:"action"`
	Sender   *github.User               `json:"sender"`
	Issue    *github.Issue              `json:"issue"`
	Pull     *github.PullRequest        `json:"pull_request"`
	Comment  *github.PullRequestComment `json:"comment"`
	Review   *github.PullRequestReview  `json:"review"`
	Run      *github.WorkflowRun        `json:"workflow_run"`
	Label    *github.Label              `json:"label"`
	Assignee *github.User               `json:"assignee"`
	Changes  *github.EditChange         `json:"changes"`
	Deleted  bool                       `json:"deleted"`
	Home     struct {
		DefaultBranch string `json:"default_branch"`
	} `json:"repository"`
}

// ReadEvent reads a workflow's event, and asks GitHub for what that leaves out.
func (f *Forge) ReadEvent(ctx context.Context, environ env.List, data []byte) (_ ci.Event, err error) {
	var p payload
	// Like go-github itself: goccy would first compile a decoder for hundreds of its types.
	if err := json.Unmarshal(data, &p); err != nil {
		return ci.Event{}, fmt.Errorf("read the workflow's event: %w", err)
	}
	name := environ.Get("GITHUB_EVENT_NAME")
	e := ci.WorkflowEvent(environ, p.Action, p.Home.DefaultBranch, user(p.Sender))
	switch {
	case p.Deleted || p.Action == "deleted":
		e.Ignore = "the event is a deletion"
	case p.Issue != nil || p.Pull != nil:
		p.readThread(&e)
		p.readAction(&e, name)
	case p.Run != nil:
		err = f.readRun(ctx, &e, p, environ.Get("GITHUB_WORKFLOW"))
	}
	if e.Actor.Login == "dependabot[bot]" && name != "workflow_run" {
		e.Keyless = "GitHub gives Dependabot's runs no Actions secrets"
	} else if p.Pull != nil && isFork(p.Pull) && name != "pull_request_target" {
		e.Keyless = "GitHub gives a fork's pull request no secrets"
	}
	return e, err
}

func (p payload) readThread(e *ci.Event) {
	if issue := p.Issue; issue != nil {
		e.Number = issue.GetNumber()
		e.IsPull = issue.IsPullRequest()
		e.At = issue.GetUpdatedAt().Time
		e.Title = issue.GetTitle()
		e.Body = issue.GetBody()
		if e.IsPull {
			e.Commit = "" // the event's is the default branch's
		}
		return
	}
	e.Number = p.Pull.GetNumber()
	e.IsPull = true
	e.At = p.Pull.GetUpdatedAt().Time
	e.Title = p.Pull.GetTitle()
	e.Body = p.Pull.GetBody()
	e.Commit = p.Pull.GetHead().GetSHA()
	if isFork(p.Pull) {
		// A review names the commit that its author read, which may be older than the head.
		e.Commit = cmp.Or(p.Review.GetCommitID(), p.Comment.GetCommitID(), e.Commit)
	}
}

func (p payload) readAction(e *ci.Event, name string) {
	written := slices.Contains([]string{"opened", "created", "submitted", "edited"}, p.Action)
	switch {
	case p.Action == "labeled":
		e.Kind = ci.Labeled
		e.Targets = []string{p.Label.GetName()}
	case p.Action == "assigned":
		e.Kind = ci.Assigned
		e.Targets = []string{p.Assignee.GetLogin()}
	case written && p.Comment != nil:
		e.Kind = ci.Wrote
		e.Text = p.Comment.GetBody()
		e.At = p.Comment.GetUpdatedAt().Time
		e.ID = fmt.Sprintf("%s-%d-%d", name, p.Comment.GetID(), e.At.Unix())
		if p.Pull != nil {
			e.Discussion = discussion(p.Comment)
			e.Place = place(p.Comment)
		}
	case written && p.Review != nil:
		e.Kind = ci.Wrote
		e.Text = p.Review.GetBody()
		e.At = p.Review.GetSubmittedAt().Time
		e.Review = p.Action == "submitted" && !strings.EqualFold(p.Review.GetState(), "approved")
	case written && p.Issue != nil:
		e.Kind = ci.Wrote
		e.Text = e.Title + "\n\n" + e.Body
	case slices.Contains([]string{"opened", "reopened", "synchronize", "ready_for_review"}, p.Action) && p.Pull != nil:
		*e = e.AsPullUpdated()
	case p.Action == "edited" && p.Pull != nil && p.Changes.GetBase() != nil:
		*e = e.AsPullUpdated()
	}
	if e.Kind == ci.Wrote && p.Action == "edited" {
		e.Before = p.textBefore(e)
	}
}

// textBefore undoes an edit. The event has only the parts that changed.
func (p payload) textBefore(e *ci.Event) string {
	title := ""
	body := e.Text
	if p.Comment == nil && p.Review == nil {
		title = cmp.Or(p.Changes.GetTitle().GetFrom(), e.Title)
		body = e.Body
	}
	if changed := p.Changes.GetBody(); changed != nil {
		body = changed.GetFrom()
	}
	return title + "\n\n" + body
}

// readRun handles another workflow's run. It trusts only what GitHub says of
// that run, and none of its artifacts.
func (f *Forge) readRun(ctx context.Context, e *ci.Event, p payload, workflow string) error {
	run := p.Run
	if p.Action != "completed" || run.GetName() == workflow {
		e.Ignore = "the run is not the completed run of another workflow"
		return nil
	}
	e.Commit = run.GetHeadSHA()
	e.Pushed = true
	if run.Actor != nil {
		e.Actor = user(run.Actor)
	}
	if e.Foreign = !strings.EqualFold(run.GetHeadRepository().GetFullName(), f.site.Name); !e.Foreign {
		e.Branch = cmp.Or(run.GetHeadBranch(), e.Branch)
	}
	if failed(run.GetConclusion()) {
		e.Run = run.GetID()
	}
	if run.GetEvent() != "pull_request" {
		return nil
	}
	if run.GetConclusion() == "skipped" || run.GetConclusion() == "cancelled" {
		e.Ignore = "the pull request's run was " + run.GetConclusion()
		return nil
	}
	// The event lists no pull requests for a fork.
	pulls, err := f.openPulls(ctx, run.GetHeadRepository().GetOwner().GetLogin(), run.GetHeadBranch(), "")
	if err != nil {
		return fmt.Errorf("find the run's pull request: %w", err)
	}
	i := slices.IndexFunc(pulls, func(pull *github.PullRequest) bool { return pull.GetHead().GetSHA() == e.Commit })
	if i < 0 {
		e.Ignore = "no open pull request is at the run's commit"
		return nil
	}
	e.Number = pulls[i].GetNumber()
	*e = e.AsPullUpdated()
	return nil
}

func user(u *github.User) ci.User {
	return ci.User{ID: u.GetID(), Login: u.GetLogin(), Bot: u.GetType() == "Bot"}
}

// isFork is true for a deleted fork too.
func isFork(pull *github.PullRequest) bool {
	return pull.GetHead().GetRepo().GetID() != pull.GetBase().GetRepo().GetID()
}

// discussion is the id of a thread's first comment, the only one that takes replies.
func discussion(c *github.PullRequestComment) string {
	return strconv.FormatInt(cmp.Or(c.GetInReplyTo(), c.GetID()), 10)
}

func place(c *github.PullRequestComment) string {
	return fmt.Sprintf("%s:%d", c.GetPath(), cmp.Or(c.GetLine(), c.GetOriginalLine()))
}

func failed(conclusion string) bool {
	return conclusion == "failure" || conclusion == "timed_out" || conclusion == "error"
}
