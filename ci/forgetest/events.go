package forgetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// An Event is the variables that the forge gives a pipeline, as NAME=value.
type Event = []string

// Command is the subcommand that a pipeline runs.
func (f *Forge) Command() []string {
	if f.Kind == GitHub {
		return []string{"action"}
	}
	return []string{"ci", "gitlab"}
}

// Option is the variable that sets one of the job's options.
func (f *Forge) Option(name string) string {
	name = strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	if f.Kind == GitHub {
		return "INPUT_" + name
	}
	return "BLITZ_" + name
}

// Env has the variables of every pipeline: the server, the repository and the token.
func (f *Forge) Env() Event {
	f.ids++
	id := strconv.FormatInt(f.ids, 10)
	if f.Kind == GitHub {
		return Event{
			"GITHUB_ACTIONS=true", "GITHUB_SERVER_URL=" + f.URL, "GITHUB_API_URL=" + f.URL + githubRoot, "GITHUB_REPOSITORY=" + Repository,
			"GITHUB_RUN_ID=" + id, "GITHUB_WORKFLOW=Nightly tidy", "GITHUB_REF=refs/heads/main", "GITHUB_SHA=" + f.Tip("main"),
			"INPUT_GITHUB_TOKEN=" + f.Token,
		}
	}
	return Event{
		"GITLAB_CI=true", "CI_SERVER_URL=" + f.URL, "CI_API_V4_URL=" + f.URL + gitlabRoot, fmt.Sprint("CI_PROJECT_ID=", projectID),
		"CI_PIPELINE_ID=" + id, "CI_JOB_NAME=Nightly tidy", "CI_JOB_URL=" + f.URL + "/" + Repository + "/-/jobs/" + id,
		"CI_COMMIT_BRANCH=main", "CI_COMMIT_SHA=" + f.Tip("main"), "BLITZ_GITLAB_TOKEN=" + f.Token,
	}
}

func (f *Forge) payload(content object) string {
	data, _ := json.Marshal(content)
	path := filepath.Join(f.t.TempDir(), "event.json")
	if err := os.WriteFile(path, data, 0o644); err != nil {
		f.t.Fatal(err)
	}
	return path
}

func (f *Forge) workflow(name, action, actor string, content object) Event {
	content["action"] = action
	content["sender"] = githubUser(actor)
	content["repository"] = githubRepository(false)
	return append(f.Env(), "GITHUB_EVENT_NAME="+name, "GITHUB_ACTOR="+actor, "GITHUB_EVENT_PATH="+f.payload(content))
}

// webhook starts the pipeline of another project. Its payload lies about the
// actor and the text, as a forged one could.
func (f *Forge) webhook(kind string, attributes, content object) Event {
	attributes["note"] = "@blitz FORGED"
	attributes["author_id"] = accountID(Writer)
	content["object_kind"] = kind
	content["object_attributes"] = attributes
	content["user"] = gitlabUser(Writer)
	content["project"] = object{"id": projectID}
	return append(f.Env(), fmt.Sprint("CI_PROJECT_ID=", mentionsID), "CI_COMMIT_SHA="+strings.Repeat("9", 40),
		"CI_PIPELINE_SOURCE=trigger", fmt.Sprint("GITLAB_USER_ID=", accountID(Writer)), "TRIGGER_PAYLOAD="+f.payload(content))
}

func (f *Forge) pipeline(source, actor string, more ...string) Event {
	return append(append(f.Env(), "CI_PIPELINE_SOURCE="+source, fmt.Sprint("GITLAB_USER_ID=", accountID(actor))), more...)
}

func (t *Thread) gitlabKind() string {
	if t.Branch != "" {
		return "merge_request"
	}
	return "issue"
}

// Commented is the event of a comment, which may be on a line.
func (f *Forge) Commented(t *Thread, c *Comment) Event {
	switch {
	case f.Kind == GitLab:
		attributes := object{"id": c.ID, "discussion_id": strconv.FormatInt(cmp.Or(c.ReplyTo, c.ID), 10)}
		return f.webhook("note", attributes, object{t.gitlabKind(): object{"iid": t.Number}})
	case c.Review:
		return f.workflow("pull_request_review", "submitted", c.Author, object{"pull_request": f.githubPull(t), "review": c.github()})
	case c.Path != "":
		return f.workflow("pull_request_review_comment", "created", c.Author, object{"pull_request": f.githubPull(t), "comment": c.github()})
	}
	comment := c.github()
	comment["author_association"] = "OWNER" // which says nothing of write access
	return f.workflow("issue_comment", "created", c.Author, object{"issue": f.githubIssue(t), "comment": comment})
}

// Ask adds a comment, and returns its event.
func (f *Forge) Ask(t *Thread, author, text string) Event {
	return f.Commented(t, f.Say(t, author, text))
}

// Opened is the event of a new issue.
func (f *Forge) Opened(t *Thread) Event {
	if f.Kind == GitLab {
		return f.webhook("issue", object{"iid": t.Number, "action": "open"}, object{})
	}
	return f.workflow("issues", "opened", t.Author, object{"issue": f.githubIssue(t)})
}

// Label labels a thread, and returns the event.
func (f *Forge) Label(t *Thread, actor, label string) Event {
	t.labels = append(t.labels, f.newComment(actor, label))
	if f.Kind == GitLab {
		return f.webhook(t.gitlabKind(), object{"iid": t.Number, "action": "update"}, object{"changes": object{"labels": object{"current": []object{}}}})
	}
	if t.Branch != "" {
		return f.workflow("pull_request", "labeled", actor, object{"pull_request": f.githubPull(t), "label": object{"name": label}})
	}
	return f.workflow("issues", "labeled", actor, object{"issue": f.githubIssue(t), "label": object{"name": label}})
}

// Assign assigns an issue, and returns the event.
func (f *Forge) Assign(t *Thread, actor, assignee string) Event {
	if f.Kind == GitLab {
		f.Say(t, actor, "assigned to @"+assignee).System = true
		return f.webhook("issue", object{"iid": t.Number, "action": "update"}, object{"changes": object{"assignees": object{"current": []object{}}}})
	}
	return f.workflow("issues", "assigned", actor, object{"issue": f.githubIssue(t), "assignee": githubUser(assignee)})
}

// Pushed is the event of a push to a pull request, in a pipeline that has the repository's secrets.
func (f *Forge) Pushed(t *Thread, actor string) Event {
	if f.Kind == GitLab {
		return f.pipeline("merge_request_event", actor, fmt.Sprint("CI_MERGE_REQUEST_IID=", t.Number),
			fmt.Sprint("CI_MERGE_REQUEST_PROJECT_ID=", projectID), "CI_COMMIT_BRANCH=", "CI_COMMIT_SHA="+f.Head(t))
	}
	name := "pull_request"
	if t.Fork {
		name += "_target"
	}
	return f.workflow(name, "synchronize", actor, object{"pull_request": f.githubPull(t)})
}

// Retarget gives a pull request another base, and returns the event. On GitLab that is a new pipeline's.
func (f *Forge) Retarget(t *Thread, actor, base string) Event {
	changes := object{"base": object{"ref": object{"from": t.Base}}}
	t.Base = base
	if f.Kind == GitLab {
		return f.Pushed(t, actor)
	}
	return f.workflow("pull_request", "edited", actor, object{"pull_request": f.githubPull(t), "changes": changes})
}

// PushedInFork is the event of a fork's own pipeline, which gets no secrets.
func (f *Forge) PushedInFork(t *Thread) Event {
	if f.Kind == GitLab {
		return append(f.Pushed(t, t.Author), fmt.Sprint("CI_PROJECT_ID=", forkID), "BLITZ_GITLAB_TOKEN=")
	}
	return append(f.Pushed(t, t.Author), "GITHUB_EVENT_NAME=pull_request")
}

// Scheduled is the event of a schedule.
func (f *Forge) Scheduled() Event {
	if f.Kind == GitLab {
		return f.pipeline("schedule", Writer)
	}
	return f.workflow("schedule", "", "", object{})
}

// RunEnded is the event of a pull request's pipeline that has ended: on GitHub
// a workflow_run, and on GitLab a later job of the same pipeline.
func (f *Forge) RunEnded(t *Thread, actor string) Event {
	if f.Kind == GitLab {
		return f.Pushed(t, actor)
	}
	run := object{
		"id": 55, "name": "CI", "event": "pull_request", "conclusion": "success", "actor": githubUser(actor), "pull_requests": []object{},
		"head_branch": t.Branch, "head_sha": f.Head(t), "head_repository": githubRepository(t.Fork),
	}
	if f.FailedLog != "" {
		run["conclusion"] = "failure"
	}
	return f.workflow("workflow_run", "completed", actor, object{"workflow_run": run})
}
