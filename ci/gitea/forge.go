// Package gitea is the forge job's side for Gitea and Forgejo. Their Actions give a
// job GitHub's variables, so package action starts it; the events and the API differ.
package gitea

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/rest"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/streamio"
)

// APIPath is where the API is, below the server's address.
const APIPath = "/api/v1"

// Forge is a repository on Gitea or Forgejo.
type Forge struct {
	api rest.API
	// repo is the API's path to the repository, and server the address of the web pages.
	repo   string
	server string
	site   ci.Site
	self   func() (account, error)
}

type account struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
}

// user counts only the account of Actions as a bot: the API does not tell others from people.
func (a account) user() ci.User { return ci.User{ID: a.ID, Login: a.Login, Bot: a.ID < 0} }

// Serves reports whether a job's variables, which are GitHub's, come from Gitea or Forgejo.
func Serves(environ env.List) bool {
	return environ.Get("GITEA_ACTIONS") == "true" || strings.HasSuffix(strings.TrimSuffix(environ.Get("GITHUB_API_URL"), "/"), APIPath)
}

// NewForge opens the repository OWNER/NAME on a server. It calls nothing.
func NewForge(ctx context.Context, environ env.List, server, name, token string) (*Forge, error) {
	root := strings.TrimSuffix(cmp.Or(environ.Get("GITHUB_API_URL"), server+APIPath), "/")
	api, err := url.Parse(root)
	if err != nil {
		return nil, streamio.Fail(streamio.UsageError, "GITHUB_API_URL: %w", err)
	}
	page := server + "/" + name
	f := &Forge{api: rest.API{HTTP: rest.NewClient(api, token, environ), Root: root}, repo: "/repos/" + name, server: server}
	f.site = ci.Site{
		Name:       name,
		URL:        page,
		GitUser:    "x-access-token",
		Token:      token,
		PullNoun:   "pull request",
		Committer:  "Blitz",
		Email:      "blitz@noreply." + api.Hostname(),
		CommitPath: "/commit/",
		FilePath:   "/src/commit/",
		CompareURL: func(base, branch string) string {
			return page + "/compare/" + ci.EscapeRef(base) + "..." + ci.EscapeRef(branch)
		},
	}
	// A run's page goes by its number, not by its id.
	if run := environ.Get("GITHUB_RUN_NUMBER"); run != "" {
		f.site.RunURL = page + "/actions/runs/" + run
	}
	// A cancelled job still has to know its own comments.
	ctx = context.WithoutCancel(ctx)
	f.self = sync.OnceValues(func() (me account, err error) {
		err = f.api.Get(ctx, "/user", &me)
		return me, err
	})
	return f, nil
}

// Site describes the repository.
func (f *Forge) Site() ci.Site { return f.site }

// CanWrite needs the token of one of the repository's administrators, unless a
// person owns the repository.
func (f *Forge) CanWrite(ctx context.Context, user ci.User) (bool, error) {
	var access struct{ Permission string }
	err := f.api.Get(ctx, f.repo+"/collaborators/"+url.PathEscape(user.Login)+"/permission", &access)
	switch rest.StatusOf(err) {
	case http.StatusNotFound:
		return false, nil
	case http.StatusForbidden:
		return f.canBeAssigned(ctx, user)
	}
	return slices.Contains([]string{"write", "admin", "owner"}, access.Permission), err
}

// canBeAssigned stands for write access in a person's repository. In an
// organisation's, the members of a team that can only read can be assigned too.
func (f *Forge) canBeAssigned(ctx context.Context, user ci.User) (bool, error) {
	owner, _, _ := strings.Cut(f.site.Name, "/")
	// An organisation that the token cannot see is not found either.
	isOrganisation := f.api.Get(ctx, "/orgs/"+url.PathEscape(owner), nil)
	isVisible := f.api.Get(ctx, "/users/"+url.PathEscape(owner), nil)
	if rest.StatusOf(isOrganisation) != http.StatusNotFound || isVisible != nil {
		return false, errors.New("only an administrator of the repository may ask that; give github-token the token of a bot account that is one")
	}
	var assignees []account
	err := f.api.Get(ctx, f.repo+"/assignees", &assignees)
	return slices.ContainsFunc(assignees, func(a account) bool { return strings.EqualFold(a.Login, user.Login) }), err
}

// all reads a list that comes in pages, whose size the server may lower.
func all[T any](ctx context.Context, f *Forge, path string) ([]T, error) {
	more := func(header http.Header, items int) bool {
		total, _ := strconv.Atoi(header.Get("X-Total-Count")) // A list with no total comes whole.
		return items < total
	}
	return rest.All[T](ctx, f.api, rest.Paging{Size: "limit=50", More: more}, f.repo+path)
}
