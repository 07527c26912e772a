package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/runner/kit/env"
)

// A hook is a webhook's payload. Anyone with the trigger token can forge one,
// so it only says where to look: all text and every actor is fetched again.
type hook struct {
	Kind    string `json:"object_kind"`
	Project struct {
		ID int64 `json:"id"`
	} `json:"project"`
	Object struct {
		ID         int64  `json:"id"`
		IID        int    `json:"iid"`
		Action     string `json:"action"`
		Discussion string `json:"discussion_id"`
	} `json:"object_attributes"`
	Issue        struct{ IID int } `json:"issue"`
	MergeRequest struct{ IID int } `json:"merge_request"`
	Changes      struct {
		Labels    *struct{} `json:"labels"`
		Assignees *struct{} `json:"assignees"`
	} `json:"changes"`
}

// readHook returns nil in a pipeline that no webhook started.
func readHook(environ env.List) (*hook, error) {
	path := environ.Get("TRIGGER_PAYLOAD")
	if environ.Get("CI_PIPELINE_SOURCE") != "trigger" || path == "" {
		return nil, nil
	}
	var h hook
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &h)
	}
	if err != nil {
		return nil, fmt.Errorf("read TRIGGER_PAYLOAD: %w", err)
	}
	if h.Kind == "" {
		return nil, nil // a plain call of the trigger API
	}
	return &h, nil
}

// pipelineEvent describes the pipeline that the job is part of.
func (f *Forge) pipelineEvent(ctx context.Context, environ env.List) (e ci.Event, err error) {
	e = ci.Event{
		Name: environ.Get("CI_PIPELINE_SOURCE"), ID: "pipeline-" + environ.Get("CI_PIPELINE_ID"),
		Commit: environ.Get("CI_COMMIT_SHA"), Branch: cmp.Or(environ.Get("CI_COMMIT_BRANCH"), f.defaultBranch),
	}
	e.Pushed = e.Name == "push"
	if environ.Get("CI_PROJECT_ID") == strconv.FormatInt(f.id, 10) {
		e.Run, _ = strconv.ParseInt(environ.Get("CI_PIPELINE_ID"), 10, 64)
	}
	if e.Number, _ = strconv.Atoi(environ.Get("CI_MERGE_REQUEST_IID")); e.Number != 0 {
		// In a merged results pipeline, the pipeline's own commit is a trial merge.
		e.Commit = cmp.Or(environ.Get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"), e.Commit)
		e.Kind = ci.PullUpdated
		e.IsPull = true
		e.Pushed = true
		e.ID = "head-" + e.Commit
		e.Keyless = keyless(environ)
	}
	id, _ := strconv.ParseInt(environ.Get("GITLAB_USER_ID"), 10, 64)
	e.Actor, err = f.user(ctx, id)
	return e, err
}

func keyless(environ env.List) string {
	if target := environ.Get("CI_MERGE_REQUEST_PROJECT_ID"); target != "" && target != environ.Get("CI_PROJECT_ID") {
		return "a fork's pipeline has none of this project's variables"
	}
	return ""
}

// hookEvent finds on the server what a webhook claims to have happened.
func (f *Forge) hookEvent(ctx context.Context, h *hook, o ci.Options) (e ci.Event, err error) {
	e = ci.Event{Name: h.Kind, Branch: f.defaultBranch, Number: h.Object.IID, IsPull: h.Kind == "merge_request"}
	switch {
	case h.Kind == "note" && h.Issue.IID+h.MergeRequest.IID > 0:
		e.Number = cmp.Or(h.MergeRequest.IID, h.Issue.IID)
		e.IsPull = h.MergeRequest.IID != 0
		err = f.readNote(ctx, &e, h)
	case h.Kind != "issue" && h.Kind != "merge_request":
	case h.Object.Action == "open" && !e.IsPull:
		err = f.readNewIssue(ctx, &e, o)
	case h.Changes.Labels != nil || h.Changes.Assignees != nil:
		if h.Changes.Labels != nil {
			err = f.readLabel(ctx, &e, o.Label)
		}
		if h.Changes.Assignees != nil && err == nil && e.Kind == ci.Other {
			err = f.readAssignment(ctx, &e, o.Assignee)
		}
	}
	if err != nil {
		return e, fmt.Errorf("confirm the webhook's %s: %w", h.Kind, err)
	}
	if e.Kind == ci.Other {
		e.Ignore = cmp.Or(e.Ignore, "the webhook is not about a note, a new issue, or Blitz's label or assignee")
		return e, nil
	}
	e.Actor, err = f.user(ctx, e.Actor.ID)
	return e, err
}

func (f *Forge) readNote(ctx context.Context, e *ci.Event, h *hook) error {
	var n note
	if err := f.api.Get(ctx, fmt.Sprint(f.path(e.Number, e.IsPull), "/notes/", h.Object.ID), &n); err != nil {
		return err
	}
	if n.System || n.Internal {
		e.Ignore = "the note is internal, or GitLab's own"
		return nil
	}
	// A note's time of update also moves when others resolve it, so the safe time is its first.
	e.Kind = ci.Wrote
	e.ID = fmt.Sprint("note-", n.ID)
	e.Actor.ID = n.Author.ID
	e.At = n.CreatedAt
	e.Text = n.Body
	e.Discussion = h.Object.Discussion
	e.Place = n.Position.place()
	e.Review = n.Position != nil
	return nil
}

func (f *Forge) readNewIssue(ctx context.Context, e *ci.Event, o ci.Options) error {
	var issue subject
	if err := f.api.Get(ctx, f.path(e.Number, false), &issue); err != nil {
		return err
	}
	e.Kind = ci.Wrote
	e.ID = "opened"
	e.Actor.ID = issue.Author.ID
	e.At = issue.CreatedAt
	if e.Text = issue.Title + "\n\n" + issue.Description; o.Prompt != "" || markup.Mentions(e.Text, o.Phrase) {
		return nil
	}
	// A label or assignee that the issue is born with gets no webhook of its own.
	if err := f.readLabel(ctx, e, o.Label); err != nil || e.Kind == ci.Labeled {
		return err
	}
	return f.readAssignment(ctx, e, o.Assignee)
}

// readLabel takes the newest change of a label, if that added it.
func (f *Forge) readLabel(ctx context.Context, e *ci.Event, label string) error {
	type labelEvent struct {
		ID        int64                 `json:"id"`
		Action    string                `json:"action"`
		User      account               `json:"user"`
		CreatedAt time.Time             `json:"created_at"`
		Label     struct{ Name string } `json:"label"`
	}
	events, err := all[labelEvent](ctx, f.api, f.path(e.Number, e.IsPull)+"/resource_label_events")
	events = slices.DeleteFunc(events, func(l labelEvent) bool { return !strings.EqualFold(l.Label.Name, label) })
	if len(events) == 0 {
		return err
	}
	if last := slices.MaxFunc(events, func(a, b labelEvent) int { return cmp.Compare(a.ID, b.ID) }); last.Action == "add" {
		e.Kind = ci.Labeled
		e.ID = fmt.Sprint("label-", last.ID)
		e.Actor.ID = last.User.ID
		e.At = last.CreatedAt
		e.Targets = []string{label}
	}
	return err
}

// readAssignment reads GitLab's own notes, the only record of who assigned whom.
func (f *Forge) readAssignment(ctx context.Context, e *ci.Event, assignee string) error {
	if assignee == "" {
		return nil
	}
	notes, err := all[note](ctx, f.api, f.path(e.Number, e.IsPull)+"/notes?order_by=created_at&sort=desc")
	for _, n := range notes {
		added, removed, _ := strings.Cut(n.Body, "unassigned ")
		switch {
		case !n.System:
		case strings.HasPrefix(added, "assigned to ") && markup.Mentions(added, "@"+assignee):
			e.Kind = ci.Assigned
			e.ID = fmt.Sprint("note-", n.ID)
			e.Actor.ID = n.Author.ID
			e.At = n.CreatedAt
			e.Targets = []string{assignee}
			return err
		case markup.Mentions(removed, "@"+assignee):
			return err
		}
	}
	return err
}

// user fetches an account, since only its own record says whether it is a bot's.
func (f *Forge) user(ctx context.Context, id int64) (ci.User, error) {
	var a account
	if err := f.api.Get(ctx, fmt.Sprint("/users/", id), &a); err != nil {
		return ci.User{}, fmt.Errorf("look up who started the job: %w", err)
	}
	return ci.User{ID: a.ID, Login: a.Username, Bot: a.Bot}, nil
}
