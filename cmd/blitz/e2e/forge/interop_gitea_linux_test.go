//go:build interop

package forge_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/ci/pipeline"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

const giteaRepo = "/repos/" + forgetest.Repository

const giteaLintWorkflow = `name: CI
on: {pull_request: {types: [opened, synchronize]}}
jobs: {lint: {runs-on: ubuntu-latest, steps: [{run: make lint}]}}
`

// giteaStage plays Gitea's runner, so that each event is as Gitea makes it.
type giteaStage struct {
	*giteaServer
	// clone is the writer's.
	clone *blitztest.Project
	// token is the bot's. Without it a job has only its own.
	token    string
	identify func(*http.Request)
	waiting  []giteaTask
}

type giteaTask struct {
	ID      string
	Context struct {
		Event     json.RawMessage
		Name      string `json:"event_name"`
		Actor     string
		Ref       string
		SHA       string
		Token     string
		Workflow  string
		RunID     string `json:"run_id"`
		RunNumber string `json:"run_number"`
		Server    string `json:"server_url"`
		API       string `json:"api_url"`
	}
}

func newGiteaStage(t *testing.T) *giteaStage {
	g := &giteaStage{giteaServer: startGitea(t), clone: blitztest.New(t, nil)}
	g.call("acme", "POST", "/user/repos", args{"name": "widget", "auto_init": true, "default_branch": "main"}, nil)
	for login, access := range map[string]string{writer: "write", forgetest.Self: "admin", stranger: "read"} {
		g.call("acme", "POST", "/admin/users", args{"username": login, "email": login + "@example.com", "password": giteaPassword, "must_change_password": false}, nil)
		g.call("acme", "PUT", giteaRepo+"/collaborators/"+login, args{"permission": access}, nil)
	}
	var created struct{ SHA1, Token string }
	g.call(forgetest.Self, "POST", "/users/"+forgetest.Self+"/tokens", args{"name": "blitz", "scopes": []string{"write:repository", "write:issue", "read:user"}}, &created)
	g.token = created.SHA1

	g.call("acme", "POST", giteaRepo+"/actions/runners/registration-token", nil, &created)
	var registered struct{ Runner struct{ UUID, Token string } }
	g.identify = func(r *http.Request) {
		r.Header.Set("x-runner-uuid", registered.Runner.UUID)
		r.Header.Set("x-runner-token", registered.Runner.Token)
	}
	g.asRunner("Register", args{"name": "test", "token": created.Token, "labels": []string{"ubuntu-latest"}}, &registered)

	g.clone.Git("clone", "--quiet", strings.Replace(g.url, "//", "//"+writer+":"+giteaPassword+"@", 1)+"/acme/widget.git", ".")
	g.commitToMain(storyFiles)
	workflow := pipeline.Gitea("acme/blitz@v1", os.DirFS(g.clone.Dir))[0]
	g.commitToMain(files{workflow.Path: workflow.Text, ".gitea/workflows/lint.yml": giteaLintWorkflow})
	return g
}

func (g *giteaStage) asRunner(method string, body, into any) {
	g.send("POST", "/api/actions/runner.v1.RunnerService/"+method, g.identify, body, into)
}

// take waits for a workflow's job whose event holds some texts.
func (g *giteaStage) take(workflow string, texts ...string) (found giteaTask) {
	g.t.Helper()
	matches := func(task giteaTask) bool {
		event := task.Context.Name + string(task.Context.Event)
		return task.Context.Workflow == workflow && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(event, text) })
	}
	g.await(fmt.Sprint("a job of ", workflow, " with ", texts), func() bool {
		for !slices.ContainsFunc(g.waiting, matches) {
			var fetched struct{ Task *giteaTask }
			g.asRunner("FetchTask", args{}, &fetched)
			if fetched.Task == nil {
				return false
			}
			g.waiting = append(g.waiting, *fetched.Task)
		}
		return true
	})
	i := slices.IndexFunc(g.waiting, matches)
	found = g.waiting[i]
	g.waiting = slices.Delete(g.waiting, i, i+1)
	return found
}

// event returns the variables that Gitea's runner sets for Blitz's next job.
func (g *giteaStage) event(texts ...string) forgetest.Event {
	g.t.Helper()
	c := g.take("blitz.yml", texts...).Context
	token := g.token
	if token == "" {
		token = c.Token
	}
	return forgetest.Event{
		"GITEA_ACTIONS=true", "GITHUB_SERVER_URL=" + c.Server, "GITHUB_API_URL=" + c.API, "GITHUB_REPOSITORY=" + forgetest.Repository,
		"GITHUB_RUN_ID=" + c.RunID, "GITHUB_RUN_NUMBER=" + c.RunNumber, "GITHUB_WORKFLOW=" + c.Workflow, "GITHUB_REF=" + c.Ref, "GITHUB_SHA=" + c.SHA,
		"GITHUB_EVENT_NAME=" + c.Name, "GITHUB_ACTOR=" + c.Actor, "INPUT_GITHUB_TOKEN=" + token,
		"GITHUB_EVENT_PATH=" + g.clone.Write(g.clone.Home+"/event-"+c.RunID+".json", string(c.Event)),
	}
}

func (g *giteaStage) runner() *world {
	return newRunner(g.t, &forgetest.Forge{Kind: forgetest.GitHub}, "--depth=1", g.url+"/acme/widget.git")
}

func (g *giteaStage) openIssue(title, body string) (int, forgetest.Event) {
	var issue struct{ Number int }
	g.call(writer, "POST", giteaRepo+"/issues", args{"title": title, "body": body}, &issue)
	return issue.Number, g.event("issues", title)
}

func (g *giteaStage) askAs(login string, number int, text string) forgetest.Event {
	g.call(login, "POST", fmt.Sprint(giteaRepo, "/issues/", number, "/comments"), args{"body": text}, nil)
	return g.event("issue_comment", text+`"`)
}

func (g *giteaStage) ask(number int, text string) forgetest.Event {
	return g.askAs(writer, number, text)
}

func (g *giteaStage) commit(branch string, changed files) string {
	g.git("checkout", "--quiet", branch)
	for name, content := range changed {
		g.clone.Write(name, content)
	}
	g.clone.Git("add", "--all")
	g.clone.Git("commit", "--quiet", "--message", "Change")
	g.clone.Git("push", "--quiet", "origin", "HEAD:refs/heads/"+branch)
	return g.git("rev-parse", branch)
}

func (g *giteaStage) commitToMain(changed files) { g.commit("main", changed) }

func (g *giteaStage) branchOf(pull int) string {
	all := g.pulls()
	return all[slices.IndexFunc(all, func(p pullRequest) bool { return p.number == pull })].branch
}

func (g *giteaStage) push(pull int, changed files) forgetest.Event {
	return g.event("synchronized", g.commit(g.branchOf(pull), changed))
}

func (g *giteaStage) review(pull int, path string, line int, text string) forgetest.Event {
	review := args{"event": "REQUEST_CHANGES", "body": "One question.", "comments": []args{{"path": path, "new_position": line, "body": text}}}
	g.call(writer, "POST", fmt.Sprint(giteaRepo, "/pulls/", pull, "/reviews"), review, nil)
	return g.event("pull_request_review_rejected")
}

func (g *giteaStage) failChecks(pull int) forgetest.Event {
	head := g.git("rev-parse", g.branchOf(pull))
	task := g.take("lint.yml", head)
	rows := []args{{"time": time.Now(), "content": "lint wants lint.txt"}}
	g.asRunner("UpdateLog", args{"taskId": task.ID, "index": 0, "rows": rows, "noMore": true}, nil)
	g.asRunner("UpdateTask", args{"state": args{"id": task.ID, "result": "RESULT_FAILURE", "stoppedAt": time.Now()}}, nil)
	return g.event("workflow_run", head, `"failure"`)
}

func (g *giteaStage) git(arguments ...string) string {
	g.clone.Git("checkout", "--quiet", "--detach")
	g.clone.Git("fetch", "--quiet", "origin", "+refs/heads/*:refs/heads/*")
	return strings.TrimSpace(g.clone.Git(arguments...))
}

type giteaPull struct {
	Number           int
	Title, Body      string
	Draft, Mergeable bool
	Head             struct{ Ref string }
}

func (g *giteaStage) pulls() (all []pullRequest) {
	var listed []giteaPull
	g.call(writer, "GET", giteaRepo+"/pulls?sort=oldest", nil, &listed)
	for _, pull := range listed {
		all = append(all, pullRequest{pull.Number, pull.Head.Ref, pull.Body, pull.Draft})
	}
	return all
}

func (g *giteaStage) posted(number int, path string) (bodies []string) {
	type comment struct {
		ID         int
		Body, Path string
	}
	var comments, reviews []comment
	if path == "" {
		g.call(writer, "GET", fmt.Sprint(giteaRepo, "/issues/", number, "/comments"), nil, &comments)
	} else {
		g.call(writer, "GET", fmt.Sprint(giteaRepo, "/pulls/", number, "/reviews"), nil, &reviews)
	}
	for _, review := range reviews {
		var more []comment
		g.call(writer, "GET", fmt.Sprint(giteaRepo, "/pulls/", number, "/reviews/", review.ID, "/comments"), nil, &more)
		comments = append(comments, more...)
	}
	for _, c := range comments {
		if c.Path == path && strings.HasPrefix(c.Body, "<!-- blitz") {
			bodies = append(bodies, c.Body)
		}
	}
	return bodies
}

func TestInteropAnIssueOnGiteaBecomesAPullRequestThatFinishesItself(t *testing.T) {
	g := newGiteaStage(t)
	tellStory(t, g)
	path := fmt.Sprint(giteaRepo, "/pulls/", g.pulls()[0].number)
	g.await("the pull request to be mergeable", func() bool {
		var pull giteaPull
		g.call(writer, "GET", path, nil, &pull)
		return pull.Mergeable
	})
}

func TestInteropGiteaKeepsStrangersAndTheirPullRequestsApart(t *testing.T) {
	g := newGiteaStage(t)
	g.clone.Git("push", "--quiet", "origin", "main:refs/heads/theirs")
	g.commit("theirs", files{"theirs.txt": "x\n"})
	g.call(writer, "POST", giteaRepo+"/pulls", args{"title": "Theirs", "body": "Their words.", "head": "theirs", "base": "main"}, nil)
	issue, _ := g.openIssue("A label starts it", "Add a file.")

	g.runner().run(g.askAs(stranger, issue, "@blitz do it")).skipped("no write access")
	contains(t, g.posted(issue, "")[0], "only for people with write access")

	for _, name := range []string{"blitz", "small"} {
		g.call("acme", "POST", giteaRepo+"/labels", args{"name": name, "color": "#000000"}, nil)
	}
	g.call(writer, "POST", fmt.Sprint(giteaRepo, "/issues/", issue, "/labels"), args{"labels": []string{"blitz"}}, nil)
	w := g.runner()
	w.set("labels", "small")
	w.run(g.event("label_updated"), write("new.txt", "x"), modeltest.Use("propose_labels", args{"labels": []string{"small"}}), say("Done.")).want("success")
	var labels []struct{ Name string }
	g.call(writer, "GET", fmt.Sprint(giteaRepo, "/issues/", issue, "/labels"), nil, &labels)
	blitztest.Equal(t, "labels", fmt.Sprint(labels), "[{blitz} {small}]")

	local := g.runner().project
	local.Script(blitztest.Write("local.txt", "x"), blitztest.Say("Done."))
	local.Exec("--permission-mode", "accept-edits", "Add a file.").WantCode(0)
	local.Env = append(local.Env, "GITHUB_SERVER_URL="+g.url, "GITHUB_API_URL="+g.url+"/api/v1", "GITHUB_TOKEN="+g.token)
	local.Run("publish").WantCode(0)
	pulls := g.pulls()
	blitztest.Equal(t, "pull requests", len(pulls), 3)
	blitztest.Equal(t, "the first one's text", pulls[0].body, "Their words.")

	// A job's own token can learn who may write in a person's repository, and push, but open nothing.
	g.token = ""
	g.runner().run(g.askAs(stranger, issue, "@blitz please")).skipped("no write access")
	_, opened := g.openIssue("Another", "@blitz add a file")
	contains(t, g.runner().run(opened, write("other.txt", "x"), say("Done.")).want("success").summary, "Open the pull request yourself", "bot account")
}
