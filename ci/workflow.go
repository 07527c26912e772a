package ci

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// WorkflowEvent is what the variables of Actions say of an event, on GitHub, Gitea and Forgejo alike.
func WorkflowEvent(environ env.List, action, defaultBranch string, sender User) Event {
	name := environ.Get("GITHUB_EVENT_NAME")
	e := Event{
		Name:   strings.TrimSuffix(name+"."+action, "."),
		ID:     "run-" + environ.Get("GITHUB_RUN_ID"),
		Commit: environ.Get("GITHUB_SHA"),
		Branch: defaultBranch,
		Pushed: name == "push",
	}
	if branch, ok := strings.CutPrefix(environ.Get("GITHUB_REF"), "refs/heads/"); ok {
		e.Branch = branch
	}
	if name != "schedule" {
		e.Actor = sender
		e.Actor.Login = cmp.Or(sender.Login, environ.Get("GITHUB_ACTOR"))
	}
	return e
}

// AsPullUpdated returns the event as a new head of its pull request, which no person has read first.
func (e Event) AsPullUpdated() Event {
	return Event{
		Kind:    PullUpdated,
		Name:    e.Name,
		ID:      "head-" + e.Commit,
		Actor:   e.Actor,
		Number:  e.Number,
		IsPull:  true,
		Title:   e.Title,
		Body:    e.Body,
		Commit:  e.Commit,
		Pushed:  true,
		Run:     e.Run,
		Keyless: e.Keyless,
	}
}

// EscapeRef makes a branch's name part of an address.
func EscapeRef(name string) string { return strings.ReplaceAll(url.PathEscape(name), "%2F", "/") }
