package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/gitea"
	"github.com/blitz-runner/blitz/ci/rest"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/streamio"
)

const noCI = "What a workflow's own token pushes starts no CI by itself; give `github-token` an App's token if it should."

// Forge is a repository on GitHub or GitHub Enterprise Server.
type Forge struct {
	api         *github.Client
	owner, repo string
	site        ci.Site
}

// A Host is a forge that runs Actions.
type Host interface {
	ci.Forge
	ReadEvent(ctx context.Context, environ env.List, payload []byte) (ci.Event, error)
}

// NewForge reads GITHUB_REPOSITORY, GITHUB_SERVER_URL, GITHUB_API_URL and a token: the
// github-token input, GITHUB_TOKEN or GH_TOKEN. They may be Gitea's. It calls nothing.
func NewForge(ctx context.Context, environ env.List) (Host, error) {
	name := environ.Get("GITHUB_REPOSITORY")
	owner, repo, ok := strings.Cut(name, "/")
	if !ok {
		return nil, streamio.Fail(streamio.UsageError, "GITHUB_REPOSITORY is %q; give OWNER/NAME", name)
	}
	token := strings.TrimSpace(cmp.Or(environ.Get("INPUT_GITHUB_TOKEN"), environ.Get("GITHUB_TOKEN"), environ.Get("GH_TOKEN")))
	if token == "" {
		return nil, streamio.Fail(streamio.UsageError, "there is no token for GitHub; set the github-token input, or GITHUB_TOKEN")
	}
	server := strings.TrimSuffix(cmp.Or(environ.Get("GITHUB_SERVER_URL"), "https://github.com"), "/")
	if gitea.Serves(environ) {
		return gitea.NewForge(ctx, environ, server, name, token)
	}
	address := server + "/api/v3"
	if server == "https://github.com" {
		address = "https://api.github.com"
	}
	api, err := url.Parse(strings.TrimSuffix(cmp.Or(environ.Get("GITHUB_API_URL"), address), "/") + "/")
	if err != nil {
		return nil, streamio.Fail(streamio.UsageError, "GITHUB_API_URL: %w", err)
	}
	page := server + "/" + name
	f := &Forge{api: github.NewClient(rest.NewClient(api, token, environ)), owner: owner, repo: repo, site: ci.Site{
		Name: name, URL: page, GitUser: "x-access-token", Token: token, PullNoun: "pull request",
		Committer: "github-actions[bot]", Email: "41898282+github-actions[bot]@users.noreply.github.com",
		CommitPath: "/commit/",
		FilePath:   "/blob/",
		CompareURL: func(base, branch string) string {
			return page + "/compare/" + ci.EscapeRef(base) + "..." + ci.EscapeRef(branch) + "?expand=1"
		},
	}}
	f.api.BaseURL = api
	if run := environ.Get("GITHUB_RUN_ID"); run != "" {
		f.site.RunURL = page + "/actions/runs/" + run
	}
	if environ.Get("INPUT_BUILT_IN_IDENTITY") == "true" {
		f.site.NoCI = noCI
	}
	return f, nil
}

// Site describes the repository.
func (f *Forge) Site() ci.Site { return f.site }

// ownership returns what tells whether an account may be the token's.
func (f *Forge) ownership(ctx context.Context) (isOwn func(*github.User) bool, _ error) {
	// An App's token cannot ask who it is, but no person can post as a bot.
	if strings.HasPrefix(f.site.Token, "ghs_") {
		return func(account *github.User) bool { return user(account).Bot }, nil
	}
	me, _, err := f.api.Users.Get(ctx, "")
	return func(account *github.User) bool { return account.GetLogin() == me.GetLogin() }, err
}

// CanWrite counts the maintain role, which GitHub reports as write.
func (f *Forge) CanWrite(ctx context.Context, user ci.User) (bool, error) {
	level, _, err := f.api.Repositories.GetPermissionLevel(ctx, f.owner, f.repo, url.PathEscape(user.Login))
	if statusOf(err) == http.StatusNotFound {
		return false, nil
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

// statusOf is the HTTP status of a refusal, or 0.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok {
		return refusal.Response.StatusCode
	}
	return 0
}

// needs names the permission that a refused call lacked.
func needs(permission string, err error) error {
	if statusOf(err) == http.StatusForbidden {
		return fmt.Errorf("%w; the token needs the permission %s", err, permission)
	}
	return err
}

// all reads every page of a list.
func all[T any](page func(github.ListOptions) ([]T, *github.Response, error)) (items []T, err error) {
	for options := (github.ListOptions{PerPage: 100}); ; {
		more, response, err := page(options)
		if err != nil {
			return nil, err
		}
		items = append(items, more...)
		if response.NextPage <= options.Page {
			return items, nil
		}
		options.Page = response.NextPage
	}
}
