package main

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/blitz-runner/blitz/action"
	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/gitea"
	"github.com/blitz-runner/blitz/ci/gitlab"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// A forgeServer is a forge that a token may go to. Only variables can name a server
// other than the two public ones, so an address cannot draw a token to itself.
type forgeServer struct {
	url  string
	open func(ctx context.Context, environ env.List, server, repository string) (ci.Forge, error)
}

func (p *process) gitHubServer() forgeServer {
	return forgeServer{cmp.Or(p.env.Get("GITHUB_SERVER_URL"), "https://github.com"), openGitHub}
}

func (p *process) gitLabServer() forgeServer {
	return forgeServer{cmp.Or(p.env.Get("CI_SERVER_URL"), "https://gitlab.com"), openGitLab}
}

func (p *process) forgeServers() []forgeServer {
	return []forgeServer{{p.env.Get("GITEA_SERVER_URL"), openGitea}, p.gitHubServer(), p.gitLabServer()}
}

func openGitHub(ctx context.Context, environ env.List, _, repository string) (ci.Forge, error) {
	// A link to the run would be below the wrong repository.
	if !strings.EqualFold(repository, cmp.Or(environ.Get("GITHUB_REPOSITORY"), repository)) {
		environ = environ.Without("GITHUB_RUN_ID", "GITHUB_RUN_NUMBER")
	}
	return action.NewForge(ctx, environ.With("GITHUB_REPOSITORY", repository))
}

func openGitLab(ctx context.Context, environ env.List, server, repository string) (ci.Forge, error) {
	return gitlab.NewForge(ctx, environ.With("CI_SERVER_URL", server), repository)
}

func openGitea(ctx context.Context, environ env.List, server, repository string) (ci.Forge, error) {
	token := strings.TrimSpace(environ.Get("BLITZ_GITEA_TOKEN"))
	if token == "" {
		return nil, usageError("there is no token for Gitea; set BLITZ_GITEA_TOKEN to one with the scope write:repository")
	}
	// These belong to the pipeline's forge, which may be another.
	environ = environ.Without("GITHUB_API_URL", "GITHUB_RUN_NUMBER")
	return gitea.NewForge(ctx, environ, strings.TrimSuffix(server, "/"), repository, token)
}

func (p *process) openForge(ctx context.Context, server forgeServer, repository string) (ci.Forge, error) {
	environ, err := p.networkEnv()
	if err != nil {
		return nil, err
	}
	return server.open(ctx, environ, server.url, repository)
}

// connectAddress opens the repository at an address, and never the pipeline's in its place.
func (p *process) connectAddress(ctx context.Context, address string) (ci.Forge, error) {
	for _, server := range p.forgeServers() {
		if repository, samePort := repositoryOn(server.url, address); repository != "" && samePort {
			return p.openForge(ctx, server, repository)
		}
	}
	return nil, usageError("the repository is on no forge that Blitz knows; for your own server set GITHUB_SERVER_URL, CI_SERVER_URL (GitLab) or GITEA_SERVER_URL")
}

// connectForge opens the repository that origin names or, failing that, the one
// that the pipeline's variables name.
func (p *process) connectForge(ctx context.Context, repo *git.Repo) (ci.Forge, error) {
	origin := repo.Settings()["remote.origin.url"]
	// A runner may reach its forge through another port.
	for _, anyPort := range []bool{false, true} {
		for _, server := range p.forgeServers() {
			if repository, samePort := repositoryOn(server.url, origin); repository != "" && (samePort || anyPort) {
				return p.openForge(ctx, server, repository)
			}
		}
	}
	onGitHub := p.env.Get("GITHUB_REPOSITORY")
	onGitLab := cmp.Or(p.env.Get("CI_PROJECT_ID"), p.env.Get("CI_PROJECT_PATH"))
	switch {
	case onGitHub != "":
		return p.openForge(ctx, p.gitHubServer(), onGitHub)
	case onGitLab != "":
		return p.openForge(ctx, p.gitLabServer(), onGitLab)
	case origin == "":
		return nil, usageError("the repository has no remote origin; add one with git remote add, or set GITHUB_REPOSITORY or CI_PROJECT_PATH")
	}
	return nil, usageError("the remote origin is on no forge that Blitz knows; for your own server set GITHUB_SERVER_URL, CI_SERVER_URL or GITEA_SERVER_URL, " +
		"and if origin is elsewhere, GITHUB_REPOSITORY or CI_PROJECT_PATH too")
}

// repositoryOn returns the path of the repository that a remote names on a server's
// host, or "". SSH has a port of its own, which counts as the same.
func repositoryOn(server, remote string) (repository string, samePort bool) {
	site, badServer := url.Parse(server)
	address, badRemote := git.ParseAddress(remote)
	if badServer != nil || badRemote != nil || address.Host == "" || !strings.EqualFold(address.Hostname(), site.Hostname()) {
		return "", false
	}
	path := address.Path
	if address.Scheme != "ssh" {
		path = strings.TrimPrefix(path, strings.TrimSuffix(site.Path, "/")+"/")
	}
	return strings.TrimSuffix(strings.Trim(path, "/"), ".git"), address.Scheme == "ssh" || address.Port() == site.Port()
}
