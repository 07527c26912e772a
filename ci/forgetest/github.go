package forgetest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
)

// The fake is a GitHub Enterprise Server, whose API is below the web's host.
const githubRoot = "/api/v3"

func (f *Forge) serveGitHub() {
	// As on GitHub, a log is on another host, which must not get the token.
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			f.t.Error("the token was sent to the host that stores logs")
		}
		_, _ = fmt.Fprintf(w, "2026-01-01T00:00:00.0000000Z %s\n##[error]Exit code 1.\n%s", f.FailedLog, strings.Repeat("Cleaning up\n", 2000))
	}))
	f.t.Cleanup(storage.Close)
	failed := func(more object) []object {
		more["id"] = 77
		more["name"] = "unit tests"
		more["conclusion"] = "failure"
		if f.FailedLog == "" {
			return []object{}
		}
		return []object{more}
	}
	f.route(githubRoot, "GET /user", func(*exchange) (int, any) {
		if strings.HasPrefix(f.Token, "ghs_") {
			return refuse(http.StatusForbidden, "Resource not accessible by integration")
		}
		return http.StatusOK, githubUser(Self)
	})
	f.route("/api", "POST /graphql", f.githubGraphQL)
	f.route("", "GET /user-attachments/assets/{upload}", f.download)
	for pattern, handle := range map[string]func(*exchange) (int, any){
		"GET /collaborators/{login}/permission": func(x *exchange) (int, any) {
			if x.PathValue("login") == Writer {
				return http.StatusOK, object{"permission": "write", "role_name": "maintain"}
			}
			return http.StatusOK, object{"permission": "read", "role_name": "triage"}
		},
		"GET /issues/{number}": func(x *exchange) (int, any) { return http.StatusOK, f.githubIssue(x.thread) },
		"GET /pulls/{number}":  func(x *exchange) (int, any) { return http.StatusOK, f.githubPull(x.thread) },
		"GET /compare/{range}": func(x *exchange) (int, any) {
			base, head, _ := strings.Cut(x.PathValue("range"), "...")
			if id, err := f.try("", "merge-base", "--", base, head); err == nil {
				return http.StatusOK, object{"merge_base_commit": object{"sha": id}}
			}
			return refuse(http.StatusNotFound, "Not Found")
		},
		"GET /activity":                 f.githubActivity,
		"GET /issues/{number}/comments": f.githubList(func(c *Comment) bool { return !c.Review && c.Path == "" }),
		"GET /pulls/{number}/reviews":   f.githubList(func(c *Comment) bool { return c.Review }),
		"GET /pulls/{number}/comments":  f.githubList(func(c *Comment) bool { return c.Path != "" }),
		"GET /commits/{commit}/status":  func(*exchange) (int, any) { return http.StatusOK, object{"statuses": []object{}} },
		"GET /actions/runs/{run}/jobs":  func(*exchange) (int, any) { return http.StatusOK, object{"jobs": failed(object{})} },
		"GET /commits/{commit}/check-runs": func(*exchange) (int, any) {
			return http.StatusOK, object{"check_runs": failed(object{"app": object{"slug": "github-actions"}})}
		},
		"GET /actions/jobs/{job}/logs": func(x *exchange) (int, any) {
			x.header.Set("Location", storage.URL+"/log?signature=x")
			return http.StatusFound, ""
		},
		"POST /issues/{number}/comments":             f.githubComment,
		"POST /pulls/{number}/comments/{id}/replies": f.githubComment,
		"PATCH /issues/comments/{id}":                f.githubComment,
		"PATCH /pulls/comments/{id}":                 f.githubComment,
		"POST /pulls/{number}/reviews":               f.githubReview,
		"POST /issues/{number}/labels": func(x *exchange) (int, any) {
			var labels []string
			x.decode(&labels)
			x.thread.Labels = append(x.thread.Labels, labels...)
			return http.StatusOK, []object{}
		},
		"GET /pulls":               f.githubPulls,
		"POST /pulls":              f.githubPropose,
		"PATCH /pulls/{number}":    f.githubPropose,
		"POST /git/blobs":          f.githubBlob,
		"POST /git/trees":          f.githubTree,
		"POST /git/commits":        f.githubCommit,
		"POST /git/refs":           f.githubRef,
		"PATCH /git/refs/{ref...}": f.githubRef,
	} {
		f.route(githubRoot, strings.Replace(pattern, " ", " /repos/{owner}/{repo}", 1), handle)
	}
}

func githubUser(login string) object {
	if isBot(login) {
		return object{"login": login, "type": "Bot"}
	}
	return object{"login": login, "type": "User"}
}

func (f *Forge) githubIssue(t *Thread) object {
	issue := object{"number": t.Number, "title": t.Title, "body": t.Body, "user": githubUser(t.Author), "updated_at": f.clock}
	if t.Branch != "" {
		issue["pull_request"] = object{"url": f.URL}
	}
	return issue
}

func githubRepository(fork bool) object {
	if fork {
		return object{"id": 2, "full_name": Stranger + "/widget", "owner": githubUser(Stranger), "default_branch": "main"}
	}
	return object{"id": 1, "full_name": Repository, "owner": githubUser("acme"), "default_branch": "main"}
}

func (f *Forge) githubPull(t *Thread) object {
	pull := f.githubIssue(t)
	from := githubRepository(t.Fork)
	delete(pull, "pull_request")
	from["pushed_at"] = t.pushes[len(t.pushes)-1].at
	pull["head"] = object{"ref": t.Branch, "sha": f.Head(t), "repo": from}
	pull["base"] = object{"ref": t.Base, "sha": f.Tip(t.Base), "repo": githubRepository(false)}
	pull["node_id"] = fmt.Sprint("PR_", t.Number)
	pull["draft"] = t.Draft
	pull["state"] = "open"
	pull["html_url"] = fmt.Sprintf("%s/%s/pull/%d", f.URL, Repository, t.Number)
	if t.Closed {
		pull["state"] = "closed"
	}
	return pull
}

func (f *Forge) githubActivity(x *exchange) (int, any) {
	var items []object
	for _, t := range f.pullsOf(strings.TrimPrefix(x.FormValue("ref"), "refs/heads/")) {
		for _, p := range slices.Backward(t.pushes) {
			if t.Fork == (x.PathValue("owner") == Stranger) {
				items = append(items, object{"after": p.commit, "timestamp": p.at})
			}
		}
	}
	return f.page(x, items)
}

func (c *Comment) github() object {
	o := object{"id": c.ID, "body": c.Body, "user": githubUser(c.Author)}
	if c.Review {
		o["state"] = "PENDING"
		if !c.Pending {
			o["state"] = "COMMENTED"
			o["submitted_at"] = c.created
		}
		return o
	}
	o["created_at"] = c.created
	o["updated_at"] = c.updated
	if c.Path != "" {
		o["path"] = c.Path
		o["line"] = cmp.Or(c.New, c.Old)
	}
	if c.ReplyTo != 0 {
		o["in_reply_to_id"] = c.ReplyTo
	}
	return o
}

func (f *Forge) githubList(wanted func(*Comment) bool) func(*exchange) (int, any) {
	return func(x *exchange) (int, any) {
		var items []object
		for _, c := range x.thread.Comments {
			if wanted(c) {
				items = append(items, c.github())
			}
		}
		return f.page(x, items)
	}
}

func fitsGitHub(body string) bool { return body != "" && len([]rune(body)) <= 65536 }

func (f *Forge) githubComment(x *exchange) (int, any) {
	var request struct{ Body string }
	x.decode(&request)
	c := x.comment(f.Threads...)
	switch {
	case !fitsGitHub(request.Body):
		return refuse(http.StatusUnprocessableEntity, "Body is empty, or too long (maximum is 65536 characters)")
	case x.PathValue("id") != "" && (c == nil || (c.Path != "") != strings.Contains(x.URL.Path, "/pulls/")):
		return refuse(http.StatusNotFound, "Not Found")
	}
	f.render(request.Body)
	if x.Method == http.MethodPatch {
		f.Edit(c, request.Body)
		return http.StatusOK, c.github()
	}
	if c != nil && c.ReplyTo != 0 {
		return refuse(http.StatusUnprocessableEntity, "Replies to replies are not supported")
	}
	posted := f.Say(x.thread, Self, request.Body)
	if c != nil {
		posted.Path = c.Path
		posted.New = c.New
		posted.ReplyTo = c.ID
	}
	return http.StatusCreated, posted.github()
}

func (f *Forge) githubReview(x *exchange) (int, any) {
	var request struct {
		Commit      string `json:"commit_id"`
		Body, Event string
		Comments    []struct {
			Path, Body, Side string
			Line             int
			StartLine        int    `json:"start_line"`
			StartSide        string `json:"start_side"`
		}
	}
	x.decode(&request)
	if request.Event != "COMMENT" || !fitsGitHub(request.Body) {
		return refuse(http.StatusUnprocessableEntity, "GitHub Actions may only comment, and a comment needs a body")
	}
	commit := cmp.Or(request.Commit, f.Head(x.thread))
	lines := f.diffLines(x.thread, commit)
	review := f.newComment(Self, request.Body)
	review.Review = true
	posted := []*Comment{review}
	for _, c := range request.Comments {
		find := func(side string, number int) int {
			return slices.IndexFunc(lines, func(l diffLine) bool {
				return l.newPath == c.Path && number > 0 && (side == "RIGHT" && l.new == number || side == "LEFT" && l.old == number)
			})
		}
		first := find(c.StartSide, c.StartLine)
		last := find(c.Side, c.Line)
		if last < 0 || !fitsGitHub(c.Body) || c.StartLine != 0 && (first < 0 || first >= last || lines[first].hunk != lines[last].hunk) {
			return refuse(http.StatusUnprocessableEntity, "Line could not be resolved")
		}
		if patch := f.Git("diff", "refs/heads/"+x.thread.Base+"..."+commit, "--", c.Path); len(patch) > 500<<10 || strings.Count(patch, "\n") > 20_000 {
			return refuse(http.StatusUnprocessableEntity, "Path diff too large")
		}
		inline := f.newComment(Self, c.Body)
		inline.Path = c.Path
		inline.Old = lines[last].old
		inline.New = lines[last].new
		inline.Start = c.StartLine
		posted = append(posted, inline)
	}
	for _, c := range posted {
		f.render(c.Body)
	}
	x.thread.Comments = append(x.thread.Comments, posted...)
	return http.StatusOK, review.github()
}

func (f *Forge) githubPulls(x *exchange) (int, any) {
	owner, branch, _ := strings.Cut(x.FormValue("head"), ":")
	var items []object
	for _, t := range f.pullsOf(branch) {
		if t.Fork == (owner == Stranger) {
			items = append(items, f.githubPull(t))
		}
	}
	return f.page(x, items)
}

func (f *Forge) githubPropose(x *exchange) (int, any) {
	var request struct {
		Title, Body, Head, Base string
		Draft                   bool
	}
	x.decode(&request)
	if !fitsGitHub(request.Body) {
		return refuse(http.StatusUnprocessableEntity, "Body is too long")
	}
	if t := x.thread; t != nil {
		t.Title = request.Title
		t.Body = request.Body
		return http.StatusOK, f.githubPull(t)
	}
	if f.RefusePulls {
		return refuse(http.StatusForbidden, "GitHub Actions is not permitted to create or approve pull requests.")
	}
	t, problem := f.open(request.Title, request.Body, request.Head, request.Base)
	if t == nil {
		return refuse(http.StatusUnprocessableEntity, problem)
	}
	t.Draft = request.Draft
	return http.StatusCreated, f.githubPull(t)
}

func (f *Forge) githubBlob(x *exchange) (int, any) {
	var request struct{ Content, Encoding string }
	x.decode(&request)
	if request.Encoding == "base64" {
		content, _ := base64.StdEncoding.DecodeString(request.Content)
		request.Content = string(content)
	}
	return http.StatusCreated, object{"sha": f.pipe(request.Content, "hash-object", "-w", "--stdin")}
}

func (f *Forge) githubTree(x *exchange) (int, any) {
	var request struct {
		Base string `json:"base_tree"`
		Tree []struct{ Path, Mode, SHA, Content string }
	}
	x.decode(&request)
	entries := ""
	for _, entry := range request.Tree {
		if entry.SHA != "" && entry.Content != "" {
			return refuse(http.StatusUnprocessableEntity, "Must supply either tree.sha or tree.content")
		} else if entry.Content != "" {
			entry.SHA = f.pipe(entry.Content, "hash-object", "-w", "--stdin")
		} else if entry.SHA == "" {
			entry.Mode = "0"
			entry.SHA = strings.Repeat("0", 40)
		}
		entries += fmt.Sprintf("%s %s\t%s\x00", entry.Mode, entry.SHA, entry.Path)
	}
	f.Git("read-tree", request.Base)
	f.pipe(entries, "update-index", "-z", "--index-info")
	id, err := f.try("", "write-tree")
	if err != nil {
		return refuse(http.StatusUnprocessableEntity, id)
	}
	return http.StatusCreated, object{"sha": id}
}

// githubCommit signs only what names no author and no committer.
func (f *Forge) githubCommit(x *exchange) (int, any) {
	var request struct {
		Message, Tree     string
		Parents           []string
		Author, Committer object
	}
	x.decode(&request)
	args := []string{"commit-tree", request.Tree}
	for _, parent := range request.Parents {
		args = append(args, "-p", parent)
	}
	verification := object{"verified": request.Author == nil && request.Committer == nil}
	return http.StatusCreated, object{"sha": f.pipe(request.Message, args...), "verification": verification}
}

func (f *Forge) githubRef(x *exchange) (int, any) {
	var request struct {
		Ref, SHA string
		Force    bool
	}
	x.decode(&request)
	ref := cmp.Or(request.Ref, "refs/"+x.PathValue("ref"))
	status := http.StatusCreated
	old := f.resolve(ref)
	if (old == "") != (x.Method == http.MethodPost) {
		return refuse(http.StatusUnprocessableEntity, "Reference already exists, or does not exist")
	}
	if old != "" {
		if _, err := f.try("", "merge-base", "--is-ancestor", old, request.SHA); err != nil && !request.Force {
			return refuse(http.StatusUnprocessableEntity, "Update is not a fast forward")
		}
		status = http.StatusOK
	}
	f.Git("update-ref", ref, request.SHA)
	return status, object{"ref": ref}
}
