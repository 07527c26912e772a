package forgetest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	gitlabRoot = "/api/v4"
	projectID  = 7
	forkID     = 8
	// mentionsID is the project whose pipeline webhooks trigger.
	mentionsID = 9
)

func (f *Forge) serveGitLab() {
	f.route(gitlabRoot, "GET /user", func(*exchange) (int, any) {
		return http.StatusOK, object{"id": accountID(Self), "username": Self, "name": "Blitz"}
	})
	f.route(gitlabRoot, "GET /personal_access_tokens/self", func(*exchange) (int, any) { return http.StatusOK, object{"scopes": f.Scopes} })
	f.route(gitlabRoot, "GET /users/{user}", func(x *exchange) (int, any) {
		if id, _ := strconv.Atoi(x.PathValue("user")); id > 0 && id < len(accounts()) {
			return http.StatusOK, object{"id": id, "username": accounts()[id], "bot": isBot(accounts()[id])}
		}
		return refuse(http.StatusNotFound, "404 User Not Found")
	})
	routes := map[string]func(*exchange) (int, any){
		"GET ": func(*exchange) (int, any) {
			return http.StatusOK, object{"id": projectID, "path_with_namespace": Repository, "ci_config_path": "build/pipeline.yml", "default_branch": "main"}
		},
		"GET /members/all/{user}": func(x *exchange) (int, any) {
			switch id, _ := strconv.Atoi(x.PathValue("user")); id {
			case accountID(Writer), accountID(Self):
				return http.StatusOK, object{"access_level": 30, "state": "active"}
			case accountID(Bot):
				return http.StatusOK, object{"access_level": 20, "state": "active"}
			}
			return refuse(http.StatusNotFound, "404 Not found")
		},
		"GET /merge_requests/{number}/versions":     f.gitlabVersions,
		"POST /merge_requests/{number}/discussions": f.gitlabWrite,
		"GET /merge_requests": func(x *exchange) (int, any) {
			return f.page(x, each(f.pullsOf(x.FormValue("source_branch")), f.gitlabSubject))
		},
		"GET /uploads/{upload}/{name}": f.download,
		"PUT /issues/{number}":         f.gitlabPropose,
		"PUT /merge_requests/{number}/discussions/{id}": func(x *exchange) (int, any) {
			first := x.comment(x.thread)
			if first == nil {
				return refuse(http.StatusNotFound, "404 Not found")
			}
			x.decode(&struct{ Resolved *bool }{&first.Resolved})
			return http.StatusOK, object{"id": x.PathValue("id")}
		},
		"POST /merge_requests":         f.gitlabPropose,
		"PUT /merge_requests/{number}": f.gitlabPropose,
		"GET /pipelines/{pipeline}/jobs": func(x *exchange) (int, any) {
			if f.FailedLog == "" || x.FormValue("scope[]") != "failed" {
				return f.page(x, nil)
			}
			return f.page(x, []object{{"id": 77, "name": "unit tests", "failure_reason": "script_failure", "allow_failure": f.FailureAllowed}})
		},
		"GET /jobs/{job}/trace": func(*exchange) (int, any) { return http.StatusOK, "\x1b[31;1m" + f.FailedLog + "\x1b[0m\r\n" },
	}
	for _, thread := range []string{"/issues/{number}", "/merge_requests/{number}"} {
		maps.Copy(routes, f.gitlabThreadRoutes(thread))
	}
	for pattern, handle := range routes {
		f.route(gitlabRoot, strings.Replace(pattern, " ", " /projects/{project}", 1), func(x *exchange) (int, any) {
			if project := x.PathValue("project"); project != strconv.Itoa(projectID) && project != Repository {
				return refuse(http.StatusNotFound, "404 Project Not Found")
			}
			if x.Method != http.MethodGet && !slices.Contains(f.Scopes, "api") {
				return refuse(http.StatusForbidden, "insufficient_scope")
			}
			return handle(x)
		})
	}
}

func (f *Forge) gitlabThreadRoutes(thread string) map[string]func(*exchange) (int, any) {
	return map[string]func(*exchange) (int, any){
		"GET " + thread:                  func(x *exchange) (int, any) { return http.StatusOK, f.gitlabSubject(x.thread) },
		"GET " + thread + "/discussions": func(x *exchange) (int, any) { return f.page(x, gitlabDiscussions(x.thread)) },
		"GET " + thread + "/notes": func(x *exchange) (int, any) {
			newestFirst := each(x.thread.Comments, (*Comment).gitlab)
			slices.Reverse(newestFirst)
			return f.page(x, newestFirst)
		},
		"GET " + thread + "/notes/{id}": func(x *exchange) (int, any) {
			if c := x.comment(x.thread); c != nil {
				return http.StatusOK, c.gitlab()
			}
			return refuse(http.StatusNotFound, "404 Not found")
		},
		"GET " + thread + "/resource_label_events": func(x *exchange) (int, any) {
			return f.page(x, each(x.thread.labels, func(c *Comment) object {
				return object{"id": c.ID, "action": "add", "user": gitlabUser(c.Author), "created_at": c.created, "label": object{"name": c.Body}}
			}))
		},
		"POST " + thread + "/notes":                  f.gitlabWrite,
		"PUT " + thread + "/notes/{id}":              f.gitlabWrite,
		"POST " + thread + "/discussions/{id}/notes": f.gitlabWrite,
	}
}

func each[T any](items []T, convert func(T) object) (objects []object) {
	for _, item := range items {
		objects = append(objects, convert(item))
	}
	return objects
}

func gitlabUser(login string) object { return object{"id": accountID(login), "username": login} }

func (f *Forge) gitlabSubject(t *Thread) object {
	s := object{"id": 500 + t.Number, "iid": t.Number, "title": t.Title, "description": t.Body, "author": gitlabUser(t.Author), "created_at": t.created, "state": "opened"}
	if t.Closed {
		s["state"] = "closed"
	}
	if t.Branch != "" {
		s["source_branch"] = t.Branch
		s["target_branch"] = t.Base
		s["sha"] = f.Head(t)
		s["draft"] = t.Draft
		s["source_project_id"] = projectID
		s["web_url"] = fmt.Sprintf("%s/%s/-/merge_requests/%d", f.URL, Repository, t.Number)
		s["head_pipeline"] = object{"id": 55, "project_id": projectID}
	}
	if t.Fork {
		s["source_project_id"] = forkID
		s["head_pipeline"] = nil
	}
	return s
}

func (f *Forge) gitlabVersions(x *exchange) (int, any) {
	t := x.thread
	if head := f.Head(t); head != t.pushes[len(t.pushes)-1].commit {
		t.pushes = append(t.pushes, push{head, t.pushes[len(t.pushes)-1].at.Add(1)})
	}
	versions := each(t.pushes, func(p push) object {
		base := f.Git("merge-base", f.Tip(t.Base), p.commit)
		return object{"head_commit_sha": p.commit, "base_commit_sha": base, "start_commit_sha": f.Tip(t.Base), "created_at": p.at}
	})
	slices.Reverse(versions)
	if f.Unprepared > 0 {
		f.Unprepared--
		versions = versions[1:]
	}
	return f.page(x, versions)
}

func (c *Comment) gitlab() object {
	n := object{"id": c.ID, "body": c.Body, "author": gitlabUser(c.Author), "system": c.System, "resolved": c.Resolved, "internal": c.Internal, "created_at": c.created, "updated_at": c.updated}
	if c.Path != "" {
		n["position"] = object{"new_path": c.Path, "old_line": nil, "new_line": cmp.Or(c.New, c.Old)}
	}
	return n
}

func gitlabDiscussions(t *Thread) (discussions []object) {
	index := map[int64]int{}
	for _, c := range t.Comments {
		if c.ReplyTo == 0 {
			index[c.ID] = len(discussions)
			discussions = append(discussions, object{"id": strconv.FormatInt(c.ID, 10), "notes": []object{}})
		}
		d := discussions[index[cmp.Or(c.ReplyTo, c.ID)]]
		d["notes"] = append(d["notes"].([]object), c.gitlab())
	}
	return discussions
}

func (f *Forge) gitlabWrite(x *exchange) (int, any) {
	var request struct {
		Body     string
		Position *struct {
			Type    string `json:"position_type"`
			Base    string `json:"base_sha"`
			Start   string `json:"start_sha"`
			Head    string `json:"head_sha"`
			OldPath string `json:"old_path"`
			NewPath string `json:"new_path"`
			Old     int    `json:"old_line"`
			New     int    `json:"new_line"`
		}
	}
	x.decode(&request)
	t := x.thread
	c := x.comment(x.thread)
	p := request.Position
	switch {
	case request.Body == "" || len(request.Body) > 1_000_000:
		return refuse(http.StatusBadRequest, "body is missing or too long")
	case x.PathValue("id") != "" && c == nil:
		return refuse(http.StatusNotFound, "404 Not found")
	case x.Method == http.MethodPut && c.Author != Self:
		return refuse(http.StatusForbidden, "403 Forbidden")
	case p != nil:
		same := func(l diffLine) bool { return l == diffLine{p.OldPath, p.NewPath, l.hunk, p.Old, p.New} }
		if p.Type != "text" || p.Start != f.Tip(t.Base) || p.Base != f.Git("merge-base", p.Start, p.Head) || !slices.ContainsFunc(f.diffLines(t, p.Head), same) {
			return refuse(http.StatusBadRequest, `400 Bad request - Note {:line_code=>["must be a valid line code"]}`)
		}
	}
	f.render(request.Body)
	if x.Method == http.MethodPut {
		f.Edit(c, request.Body)
		return http.StatusOK, c.gitlab()
	}
	posted := f.Say(t, Self, request.Body)
	if c != nil {
		posted.Path = c.Path
		posted.New = c.New
		posted.ReplyTo = c.ID
	}
	if p != nil {
		posted.Path = p.NewPath
		posted.Old = p.Old
		posted.New = p.New
		return http.StatusCreated, object{"id": strconv.FormatInt(posted.ID, 10), "notes": []object{posted.gitlab()}}
	}
	return http.StatusCreated, posted.gitlab()
}

func (f *Forge) gitlabPropose(x *exchange) (int, any) {
	var request struct {
		Title, Description string
		Source             string `json:"source_branch"`
		Target             string `json:"target_branch"`
		Labels             string `json:"add_labels"`
	}
	x.decode(&request)
	if t := x.thread; t != nil && request.Labels != "" {
		t.Labels = append(t.Labels, strings.Split(request.Labels, ",")...)
		return http.StatusOK, f.gitlabSubject(t)
	}
	if t := x.thread; t != nil {
		t.Title, t.Draft = strings.CutPrefix(request.Title, "Draft: ")
		t.Body = request.Description
		return http.StatusOK, f.gitlabSubject(t)
	}
	if f.RefusePulls {
		return refuse(http.StatusForbidden, "403 Forbidden")
	}
	title, draft := strings.CutPrefix(request.Title, "Draft: ")
	t, problem := f.open(title, request.Description, request.Source, request.Target)
	if t == nil {
		return refuse(http.StatusConflict, problem)
	}
	t.Draft = draft
	return http.StatusCreated, f.gitlabSubject(t)
}
