// Package oauth logs in to MCP servers, and keeps and refreshes their tokens.
//
// A login belongs to a server's URL, never to its name, so no other definition
// can borrow it. Its secrets go to the system's keychain if there is one, and
// otherwise to a file in BLITZ_HOME that only its owner can read. Runs that
// share a login refresh it one at a time, since a refresh token may work once.
package oauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

// Config names a server.
type Config struct {
	URL    string
	Env    env.List
	Client *http.Client
	// Masker learns each token.
	Masker *secret.Masker
}

// A Login is the user's standing with one server. It is safe for concurrent
// use, and a nil Login has no token.
type Login struct {
	config Config
	store  store

	mu sync.Mutex
	// grant is nil until it has been read.
	grant *grant
	// challenges are the WWW-Authenticate headers of the server's latest refusal.
	challenges []string
}

// Open reads nothing yet.
func Open(config Config) *Login {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(config.URL)))[:32]
	return &Login{config: config, store: store{
		path: filepath.Join(config.Env.BlitzHome(), "mcp", id+".json"), keychain: keychain{config.Env, id},
	}}
}

// Exists reports whether the user has logged in.
func (l *Login) Exists() bool { return l != nil && l.store.exists() }

// Token returns an access token, or "" if there is no login. refused is one that
// the server has just turned down. Where there is no newer one, the old one is
// returned, and the server's refusal then tells how to log in.
func (l *Login) Token(ctx context.Context, refused string) (string, error) {
	if l == nil {
		return "", nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grant == nil {
		if err := l.load(ctx); err != nil {
			return "", err
		}
	}
	if !l.grant.stale(refused) {
		return l.grant.AccessToken, nil
	}
	err := l.store.locked(ctx, func() error {
		// Another run may have refreshed it.
		if err := l.load(ctx); err != nil || !l.grant.stale(refused) || l.grant.RefreshToken == "" {
			return err
		}
		return l.refresh(ctx)
	})
	return l.grant.AccessToken, err
}

func (g *grant) stale(refused string) bool {
	const margin = 30 * time.Second
	return g.AccessToken != "" && (g.AccessToken == refused || g.RefreshToken != "" && !g.Expiry.IsZero() && time.Until(g.Expiry) < margin)
}

func (l *Login) load(ctx context.Context) error {
	g, err := l.store.load(ctx)
	if err == nil {
		l.use(g)
	}
	return err
}

func (l *Login) use(g *grant) {
	if l.grant == nil || l.grant.secrets != g.secrets {
		for _, value := range []string{g.AccessToken, g.RefreshToken, g.ClientSecret} {
			l.config.Masker.Add("MCP_TOKEN", value)
		}
	}
	l.grant = g
}

func (l *Login) refresh(ctx context.Context) error {
	g := *l.grant
	// Unlike oauth2's own refresh, this one can name the resource, as MCP requires.
	request := clientcredentials.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, TokenURL: g.TokenURL, AuthStyle: g.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.RefreshToken}, "resource": {g.Resource}},
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, l.config.Client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && (refusal.ErrorCode == "invalid_grant" || refusal.ErrorCode == "invalid_client") {
		l.grant.RefreshToken = "" // Only a new login helps.
		return nil
	}
	if err != nil {
		return fmt.Errorf("its token could not be refreshed: %s", err.Error())
	}
	g.AccessToken = token.AccessToken
	g.RefreshToken = cmp.Or(token.RefreshToken, g.RefreshToken)
	g.Expiry = token.Expiry
	l.use(&g)
	// The old refresh token may be spent, so the new one is saved whatever ends the run.
	return l.store.save(context.WithoutCancel(ctx), &g)
}

// Challenged notes a refusal. If it asks for more than the login has, the next
// login asks for that too.
func (l *Login) Challenged(challenges []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.challenges = challenges
	if l.store.exists() {
		_ = l.store.want(scopesOf(challenges)) // The run fails with its own error anyway.
	}
}

// Forget deletes the login.
func (l *Login) Forget(ctx context.Context) error {
	return l.store.locked(ctx, func() error { return l.store.remove(ctx) })
}
