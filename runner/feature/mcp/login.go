package mcp

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/mcp/oauth"
	"github.com/blitz-runner/blitz/streamio"
)

// A LoginError says that a server wants the user to log in, or to grant more.
type LoginError struct{ Server string }

func (e *LoginError) Error() string {
	return fmt.Sprintf("it needs a login; run `blitz mcp login %s`, or give it an Authorization header", e.Server)
}

func hasAuthorization(headers map[string]string) bool {
	for name := range headers {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	return false
}

// openLogin guards the PATH, on which the keychain's program is found.
func (h *Hub) openLogin(address string) *oauth.Login {
	return oauth.Open(oauth.Config{URL: address, Env: h.config.Env.Guarded(h.config.Dir), Client: &http.Client{Transport: h.http()}, Masker: h.config.Masker})
}

func (h *Hub) findLogin(name string) (*client, error) {
	c, err := h.find(name)
	switch {
	case err != nil:
		return nil, err
	case c.invalid != nil:
		return nil, fmt.Errorf("the MCP server %s: %w", name, c.invalid)
	case c.login == nil:
		return nil, streamio.Fail(streamio.UsageError, "%s takes no login: that is for a server with a url and no Authorization header", name)
	}
	return c, nil
}

// Login has the user authorize Blitz at a server, and then checks that it works.
func (h *Hub) Login(ctx context.Context, name string, user oauth.User) error {
	c, err := h.findLogin(name)
	if err != nil {
		return err
	}
	// The server's refusal says where to log in, and for what.
	_ = c.start(ctx)
	user.ClientID = c.expanded.ClientID
	user.Port = c.CallbackPort
	if err := c.login.Authorize(ctx, user); err != nil {
		return fmt.Errorf("the login to %s failed: %s", name, h.config.Masker.Mask(err.Error()))
	}
	if err := c.start(ctx); err != nil {
		return fmt.Errorf("the login to %s is saved, but the server does not work with it: %w", name, err)
	}
	return nil
}

// Logout forgets a server's tokens.
func (h *Hub) Logout(ctx context.Context, name string) error {
	c, err := h.findLogin(name)
	if err != nil {
		return err
	}
	return c.login.Forget(ctx)
}
