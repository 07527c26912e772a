package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/rest"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/streamio"
)

// TokenVariable holds the access token. A job's own token cannot post.
const TokenVariable = "BLITZ_GITLAB_TOKEN"

const (
	// developer is the lowest access level that may push.
	developer = 30
	// maxSuggested is the most lines above its own that a suggestion replaces, whatever it names.
	maxSuggested = 100
	// versionWait is how long GitLab gets to work out a push's diff, which it does in the background.
	versionWait = time.Minute
)

// Forge is a project on GitLab.
type Forge struct {
	api rest.API
	id  int64
	// project is the API's path to it.
	project       string
	defaultBranch string
	self          account
	site          ci.Site
}

// NewForge opens a project, given by id or path, on the server that
// CI_SERVER_URL names. It checks that the token is valid and can post.
func NewForge(ctx context.Context, environ env.List, project string) (*Forge, error) {
	token := strings.TrimSpace(environ.Get(TokenVariable))
	if token == "" {
		return nil, streamio.Fail(streamio.UsageError, "%s is not set, and the job's own token cannot post; add a masked variable "+
			"with an access token that has the api scope. A protected variable reaches only protected branches", TokenVariable)
	}
	server := strings.TrimSuffix(environ.Get("CI_SERVER_URL"), "/")
	api, err := url.Parse(cmp.Or(environ.Get("CI_API_V4_URL"), server+"/api/v4"))
	if err != nil || server == "" {
		return nil, streamio.Fail(streamio.UsageError, "CI_SERVER_URL is %q; give GitLab's address, such as https://gitlab.com", server)
	}
	f := &Forge{api: rest.API{HTTP: rest.NewClient(api, token, environ), Root: api.String()}}
	if err := f.checkToken(ctx); err != nil {
		return nil, err
	}
	var found struct {
		ID            int64  `json:"id"`
		Path          string `json:"path_with_namespace"`
		DefaultBranch string `json:"default_branch"`
		Pipeline      string `json:"ci_config_path"`
	}
	if err := f.api.Get(ctx, "/projects/"+url.PathEscape(project), &found); err != nil {
		return nil, fmt.Errorf("open the project with %s: %w", TokenVariable, err)
	}
	page := server + "/" + found.Path
	f.id = found.ID
	f.project = fmt.Sprint("/projects/", found.ID)
	f.defaultBranch = found.DefaultBranch
	f.site = ci.Site{
		Name: found.Path, URL: page, GitUser: "oauth2", Token: token, PullNoun: "merge request", RunURL: environ.Get("CI_JOB_URL"),
		CommitPath: "/-/commit/",
		FilePath:   "/-/blob/",
		Pipeline:   strings.TrimPrefix(found.Pipeline, "./"),
		Committer:  cmp.Or(f.self.Name, "Blitz"), Email: cmp.Or(f.self.CommitEmail, "blitz@"+api.Hostname()),
		CompareURL: func(base, branch string) string {
			query := url.Values{"merge_request[source_branch]": {branch}, "merge_request[target_branch]": {base}}
			return page + "/-/merge_requests/new?" + query.Encode()
		},
	}
	return f, nil
}

func (f *Forge) checkToken(ctx context.Context) error {
	err := f.api.Get(ctx, "/user", &f.self)
	if status := rest.StatusOf(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return streamio.Fail(streamio.UsageError, "GitLab does not accept %s; it may have expired, or lack the api scope: %w", TokenVariable, err)
	}
	// Only access tokens can describe themselves. Any other is found out by the first note.
	var token struct {
		Scopes []string `json:"scopes"`
	}
	if err == nil && f.api.Get(ctx, "/personal_access_tokens/self", &token) == nil && !slices.Contains(token.Scopes, "api") {
		return streamio.Fail(streamio.UsageError, "%s has the scopes %s, and needs api to post", TokenVariable, strings.Join(token.Scopes, ", "))
	}
	return err
}

// Site describes the project.
func (f *Forge) Site() ci.Site { return f.site }

// CanWrite counts inherited membership.
func (f *Forge) CanWrite(ctx context.Context, user ci.User) (bool, error) {
	var member struct {
		AccessLevel int    `json:"access_level"`
		State       string `json:"state"`
	}
	err := f.api.Get(ctx, fmt.Sprint(f.project, "/members/all/", user.ID), &member)
	if rest.StatusOf(err) == http.StatusNotFound {
		return false, nil
	}
	return member.AccessLevel >= developer && member.State == "active", err
}

// path is the API's path to an issue or a merge request.
func (f *Forge) path(number int, isPull bool) string {
	if isPull {
		return fmt.Sprint(f.project, "/merge_requests/", number)
	}
	return fmt.Sprint(f.project, "/issues/", number)
}

// Thread reads an issue or a merge request, and pins the latter's version.
func (f *Forge) Thread(ctx context.Context, e ci.Event) (*ci.Thread, error) {
	// The versions come first, or a new one could pass for one that is replaced.
	versions, err := f.versions(ctx, e)
	if err != nil {
		return nil, err
	}
	var s subject
	if err := f.api.Get(ctx, f.path(e.Number, e.IsPull), &s); err != nil {
		return nil, err
	}
	thread := &ci.Thread{Number: e.Number, Title: s.Title, Body: s.Description, Author: s.Author.Username, Own: s.Author.ID == f.self.ID, Confidential: s.Confidential}
	if !e.IsPull {
		return thread, nil
	}
	i := slices.IndexFunc(versions, func(v version) bool { return e.Commit != "" || !v.CreatedAt.After(e.At) })
	if i < 0 && s.SourceProjectID != f.id {
		return nil, errors.New("GitLab worked out the fork's diff only after the request, so its commit then is unknown; look at it, and ask again")
	} else if i < 0 {
		i = len(versions) - 1 // A label that a merge request is opened with is older than its first version.
	}
	v := versions[i]
	thread.Pull = &ci.Pull{
		Branch: s.SourceBranch, BaseBranch: s.TargetBranch, Head: v.Head, MergeBase: v.Base, Start: v.Start,
		Moved: v.Head != s.SHA, Fork: s.SourceProjectID != f.id, Draft: s.Draft, Closed: s.State != "opened",
	}
	if thread.Pull.Fork && !thread.Pull.Closed {
		thread.Pull.Ref = fmt.Sprintf("refs/merge-requests/%d/head", e.Number)
	}
	if s.HeadPipeline.ProjectID == f.id {
		thread.Pull.Run = s.HeadPipeline.ID
	}
	return thread, nil
}

// versions waits until a merge request has versions, of the event's commit if it names one. The newest is first.
func (f *Forge) versions(ctx context.Context, e ci.Event) ([]version, error) {
	if !e.IsPull {
		return nil, nil
	}
	for pause, end := 250*time.Millisecond, time.Now().Add(versionWait); ; pause = min(2*pause, 5*time.Second) {
		versions, err := all[version](ctx, f.api, f.path(e.Number, true)+"/versions")
		if err != nil {
			return nil, err
		}
		versions = slices.DeleteFunc(versions, func(v version) bool { return v.Head == "" || e.Commit != "" && v.Head != e.Commit })
		slices.SortStableFunc(versions, func(a, b version) int { return b.CreatedAt.Compare(a.CreatedAt) })
		if len(versions) > 0 {
			return versions, nil
		}
		if time.Now().After(end) {
			return nil, fmt.Errorf("GitLab has not worked out the merge request's diff in %s; try again", versionWait)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// Comments leaves out internal notes, since the reply is not internal.
func (f *Forge) Comments(ctx context.Context, t *ci.Thread) (comments []ci.Comment, err error) {
	type discussion struct {
		ID    string `json:"id"`
		Notes []note `json:"notes"`
	}
	discussions, err := all[discussion](ctx, f.api, f.path(t.Number, t.Pull != nil)+"/discussions")
	for _, d := range discussions {
		for _, n := range d.Notes {
			edit := n.System && (strings.HasPrefix(n.Body, "changed the description") || strings.Contains(n.Body, "changed title from"))
			if edit || !n.System && !n.Internal {
				comments = append(comments, ci.Comment{
					ID: n.ID, Author: n.Author.Username, AuthorID: n.Author.ID, Body: n.Body, Own: n.Author.ID == f.self.ID, Edit: edit,
					Created: n.CreatedAt, Updated: n.UpdatedAt, Discussion: d.ID, Place: n.Position.place(), Resolved: n.Resolved,
				})
			}
		}
	}
	return comments, err
}

func (p *position) place() string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf("%s:%d", p.NewPath, cmp.Or(p.NewLine, p.OldLine))
}

// Failures reads a pipeline's failed jobs. On GitLab every check is in a pipeline.
func (f *Forge) Failures(ctx context.Context, _ string, pipeline int64) (failures []ci.Failure, err error) {
	if pipeline == 0 {
		return nil, nil
	}
	type job struct {
		ID     int64  `json:"id"`
		Name   string `json:"name"`
		Reason string `json:"failure_reason"`
		// MayFail says that the pipeline passes without it.
		MayFail bool `json:"allow_failure"`
	}
	jobs, err := all[job](ctx, f.api, fmt.Sprintf("%s/pipelines/%d/jobs?scope%%5B%%5D=failed", f.project, pipeline))
	for _, job := range jobs {
		if job.MayFail {
			continue
		}
		failures = append(failures, ci.Failure{Name: job.Name, Summary: job.Reason, Log: func(ctx context.Context) (string, error) {
			return rest.Log(ctx, f.api.HTTP, fmt.Sprintf("%s%s/jobs/%d/trace", f.api.Root, f.project, job.ID))
		}})
	}
	return failures, err
}
