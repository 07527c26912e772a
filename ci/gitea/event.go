package gitea

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/runner/kit/env"
)

// payload is the union of the events that Blitz reads.
type payload struct {
	Action  string   `json:"action"`
	Sender  account  `json:"sender"`
	Issue   *subject `json:"issue"`
	Pull    *subject `json:"pull_request"`
	Comment *remark  `json:"comment"`
	Review  *struct {
		Type string `json:"type"`
	} `json:"review"`
	Run *struct {
		ID         int64  `json:"id"`
		Path       string `json:"path"`
		Event      string `json:"event"`
		Commit     string `json:"head_sha"`
		Branch     string `json:"head_branch"`
		Conclusion string `json:"conclusion"`
	} `json:"workflow_run"`
	Changes struct {
		Title *struct{ From string } `json:"title"`
		Body  *struct{ From string } `json:"body"`
		// Base is set when a pull request gets another.
		Base *struct{ From string } `json:"ref"`
	} `json:"changes"`
	Home struct {
		DefaultBranch string `json:"default_branch"`
	} `json:"repository"`
}

// ReadEvent reads a workflow's event, and asks the server for what that leaves out.
func (f *Forge) ReadEvent(ctx context.Context, environ env.List, data []byte) (ci.Event, error) {
	var p payload
	if err := json.Unmarshal(data, &p); err != nil {
		return ci.Event{}, fmt.Errorf("read the workflow's event: %w", err)
	}
	e := ci.WorkflowEvent(environ, p.Action, p.Home.DefaultBranch, p.Sender.user())
	switch {
	case p.Action == "deleted":
		e.Ignore = "the event is a deletion"
	case p.Issue != nil || p.Pull != nil:
		p.readThread(&e)
		if p.Pull != nil && p.Pull.isFork() && environ.Get("GITHUB_EVENT_NAME") != "pull_request_target" {
			e.Keyless = "Gitea gives a fork's pull request no secrets"
		}
		return e, f.readAction(ctx, &e, p)
	case p.Run != nil:
		return e, f.readRun(ctx, &e, p, environ.Get("GITHUB_WORKFLOW"))
	}
	return e, nil
}

func (p payload) readThread(e *ci.Event) {
	s := cmp.Or(p.Issue, p.Pull)
	e.Number = s.Number
	e.IsPull = p.Issue == nil || s.AsPull != nil
	e.At = s.Updated
	e.Title = s.Title
	e.Body = s.Body
	if e.IsPull {
		e.Commit = s.Head.SHA // An issue has none.
	}
}

func (f *Forge) readAction(ctx context.Context, e *ci.Event, p payload) error {
	switch {
	case p.Comment != nil:
		e.Kind = ci.Wrote
		e.Text = p.Comment.Body
		e.At = p.Comment.Updated
		e.ID = fmt.Sprintf("comment-%d-%d", p.Comment.ID, e.At.Unix())
		if p.Changes.Body != nil {
			e.Before = p.Changes.Body.From
		}
	case p.Review != nil:
		e.Review = p.Review.Type != "pull_request_review_approved"
		return f.readReview(ctx, e)
	case p.Action == "label_updated" || p.Action == "assigned":
		return f.readTimeline(ctx, e, p.Action)
	case p.Issue != nil && (p.Action == "opened" || p.Action == "edited"):
		e.Kind = ci.Wrote
		e.Text = e.Title + "\n\n" + e.Body
		if p.Action == "edited" {
			e.Before = p.textBefore(e)
		}
	case p.Pull != nil && (slices.Contains([]string{"opened", "reopened", "synchronized"}, p.Action) || p.becameReady() || p.Changes.Base != nil):
		*e = e.AsPullUpdated()
	}
	return nil
}

func (p payload) textBefore(e *ci.Event) string {
	title := e.Title
	if p.Changes.Title != nil {
		title = p.Changes.Title.From
	}
	if p.Changes.Body != nil {
		return title + "\n\n" + p.Changes.Body.From
	}
	return title + "\n\n" + e.Body
}

// becameReady stands for GitHub's ready_for_review, which here is an edit of the title.
func (p payload) becameReady() bool {
	was := p.Changes.Title
	return was != nil && !p.Pull.Draft && strings.HasPrefix(strings.TrimPrefix(strings.ToUpper(was.From), "["), "WIP")
}

// readReview takes the actor's review with its comments on lines, which get no events of their own.
func (f *Forge) readReview(ctx context.Context, e *ci.Event) error {
	reviews, err := f.reviews(ctx, e.Number)
	if err != nil {
		return err
	}
	// The event does not name its review. Times are in whole seconds.
	reviews = slices.DeleteFunc(reviews, func(r remark) bool { return r.User.ID != e.Actor.ID || r.Submitted.After(e.At.Add(time.Second)) })
	if len(reviews) == 0 {
		e.Ignore = "the review is gone"
		return nil
	}
	review := reviews[len(reviews)-1]
	onLines, err := f.onLines(ctx, e.Number, review)
	texts := []string{review.Body}
	for _, comment := range onLines {
		texts = append(texts, comment.Body+"\n\n(on "+comment.place()+")")
	}
	e.Kind = ci.Wrote
	e.ID = fmt.Sprint("review-", review.ID)
	e.Text = strings.TrimSpace(strings.Join(texts, "\n\n"))
	return err
}

// readTimeline finds the labels or the assignees that the actor has just added. The event names neither.
func (f *Forge) readTimeline(ctx context.Context, e *ci.Event, action string) error {
	timeline, err := f.timeline(ctx, e.Number)
	e.Kind = ci.Labeled
	if action == "assigned" {
		e.Kind = ci.Assigned
	}
	for _, entry := range timeline {
		if entry.User.ID != e.Actor.ID || entry.Created.Sub(e.At).Abs() > time.Second {
			continue
		}
		// A label's entry has the body "1" if it was added.
		if e.Kind == ci.Labeled && entry.Type == "label" && entry.Body == "1" {
			e.Targets = append(e.Targets, entry.Label.Name)
		}
		if e.Kind == ci.Assigned && entry.Type == "assignees" && !entry.Removed {
			e.Targets = append(e.Targets, entry.Assignee.Login)
		}
	}
	return err
}

// readRun handles another workflow's run.
func (f *Forge) readRun(ctx context.Context, e *ci.Event, p payload, workflow string) error {
	run := p.Run
	if file, _, _ := strings.Cut(run.Path, "@"); p.Action != "completed" || file == workflow {
		e.Ignore = "the run is not the completed run of another workflow"
		return nil
	}
	e.Commit = run.Commit
	e.Pushed = true
	if run.Conclusion == "failure" {
		e.Run = run.ID
	}
	if run.Event == "push" || run.Event == "schedule" || run.Event == "workflow_dispatch" {
		e.Branch = cmp.Or(run.Branch, e.Branch)
		return nil
	}
	pull, err := f.findOpen(ctx, func(s subject) bool { return s.Head.SHA == run.Commit })
	if pull.Number == 0 || run.Event != "pull_request" && run.Event != "pull_request_sync" {
		e.Ignore = "no open pull request is at the run's commit"
		return err
	}
	e.Number = pull.Number
	*e = e.AsPullUpdated()
	return nil
}
