package oauth

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/oauth2"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
)

// A grant is what a login left.
type grant struct {
	Resource  string           `json:"resource"`
	TokenURL  string           `json:"token_url"`
	ClientID  string           `json:"client_id"`
	AuthStyle oauth2.AuthStyle `json:"auth_style"`
	// Scopes are those that were asked for, and those that the server has wanted since.
	Scopes []string  `json:"scopes"`
	Expiry time.Time `json:"expiry"`
	// InKeychain says that the secrets are not in the file.
	InKeychain bool `json:"in_keychain"`
	secrets
}

type secrets struct {
	AccessToken  string `json:"access_token,omitempty"`
	RefreshToken string `json:"refresh_token,omitempty"`
	ClientSecret string `json:"client_secret,omitempty"`
}

// A store holds one grant. Its file is only ever replaced whole.
type store struct {
	path     string
	keychain keychain
}

func (s store) exists() bool {
	_, err := os.Stat(s.path)
	return err == nil
}

// read returns the file's part of the grant, which is empty if there is no file.
func (s store) read() (*grant, error) {
	g := &grant{}
	text, err := os.ReadFile(s.path)
	if err == nil {
		err = json.Unmarshal(text, g)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &grant{}, fmt.Errorf("its login in %s cannot be read; log in again", s.path)
	}
	return g, nil
}

func (s store) write(g *grant) error {
	text, err := json.Marshal(g)
	if err != nil {
		return err
	}
	return plainfile.Replace(s.path, text, 0o600)
}

func (s store) load(ctx context.Context) (*grant, error) {
	g, err := s.read()
	if err == nil && g.InKeychain && json.Unmarshal(s.keychain.get(ctx), &g.secrets) != nil {
		return nil, errors.New("its login is in a keychain that this run cannot open; unlock it, or log in again from here")
	}
	return g, err
}

func (s store) save(ctx context.Context, g *grant) error {
	written := *g
	text, err := json.Marshal(g.secrets)
	if written.InKeychain = err == nil && s.keychain.set(ctx, text); written.InKeychain {
		written.secrets = secrets{}
	}
	return s.write(&written)
}

func (s store) want(scopes []string) error {
	return s.locked(context.Background(), func() error {
		g, err := s.read()
		if err != nil {
			return err
		}
		g.Scopes = union(g.Scopes, scopes)
		return s.write(g)
	})
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (s store) remove(ctx context.Context) error {
	if g, _ := s.read(); g.InKeychain {
		s.keychain.remove(ctx)
	}
	return os.RemoveAll(s.path)
}

func (s store) locked(ctx context.Context, work func() error) error {
	return plainfile.WithLock(ctx, s.path+".lock", work)
}
