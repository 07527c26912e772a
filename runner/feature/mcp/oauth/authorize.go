package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

const loginTimeout = 10 * time.Minute

// A User is the person who logs in.
type User struct {
	// Visit sends them to an address.
	Visit func(address string)
	// Pasted carries what they paste when the browser is on another machine: the
	// address that it ended at, or the code alone.
	Pasted <-chan string
	// ClientID, if empty, is got by registering. Port, if 0, is any free one.
	ClientID, ClientSecret string
	Port                   int
}

// Authorize runs the authorization-code flow with PKCE, and saves its tokens.
func (l *Login) Authorize(ctx context.Context, user User) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, fmt.Errorf("nobody logged in within %v", loginTimeout))
	defer cancel()
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(user.Port)))
	if err != nil {
		return err
	}
	defer listener.Close()
	redirect := "http://" + listener.Addr().String() + "/callback"
	earlier, _ := l.store.read() // A damaged one is about to be replaced.
	g := &grant{}
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect, Client: l.config.Client, RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		ScopeFilter: func(discovered []string) []string { return union(earlier.Scopes, discovered) },
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			address, err := url.Parse(args.URL)
			if err != nil || address.Scheme != "https" && address.Scheme != "http" {
				return nil, errors.New("the server's login page is not a web address")
			}
			g.Resource = address.Query().Get("resource")
			return user.fetchCode(ctx, listener, address)
		},
		NewTokenSource: func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			g.TokenURL = client.Endpoint.TokenURL
			g.AuthStyle = client.Endpoint.AuthStyle
			g.ClientID = client.ClientID
			g.Scopes = client.Scopes
			g.secrets = secrets{token.AccessToken, token.RefreshToken, client.ClientSecret}
			g.Expiry = token.Expiry
			return oauth2.StaticTokenSource(token), nil
		},
	}
	user.identify(config)
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.config.URL, nil)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	refusal := &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{"Www-Authenticate": l.challenges}, Body: http.NoBody}
	if err := handler.Authorize(ctx, request, refusal); err != nil {
		if user.ClientID == "" && strings.Contains(err.Error(), "regist") {
			err = fmt.Errorf("%w; register a client with the provider, and set the server's client_id and callback_port", err)
		}
		return cmp.Or(context.Cause(ctx), err)
	}
	l.use(g)
	return l.store.locked(ctx, func() error { return l.store.save(ctx, g) })
}

// identify says which client Blitz is. An id that is a URL names a metadata document.
func (u User) identify(config *auth.AuthorizationCodeHandlerConfig) {
	if u.ClientID != "" {
		config.PreregisteredClient = (&oauthex.ClientCredentials{ClientID: u.ClientID})
		if u.ClientSecret != "" {
			config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: u.ClientSecret}
		}
		return
	}
	config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
		ClientName: "Blitz", RedirectURIs: []string{config.RedirectURL}, TokenEndpointAuthMethod: "none",
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}}
}

// fetchCode waits for the browser to come back, or for the user to paste where it went.
func (u User) fetchCode(ctx context.Context, listener net.Listener, address *url.URL) (*auth.AuthorizationResult, error) {
	state := address.Query().Get("state")
	arrived := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Any page in the browser can reach this port; only the login knows the state.
		if r.URL.Query().Get("state") != state {
			http.NotFound(w, r)
			return
		}
		const page = "Blitz has the answer. You can close this page.\n"
		w.Header().Set("Content-Length", strconv.Itoa(len(page)))
		_, _ = io.WriteString(w, page)
		_ = http.NewResponseController(w).Flush()
		select {
		case arrived <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }() // It ends when it is closed.
	defer server.Close()
	u.Visit(address.String())

	var answer url.Values
	select {
	case answer = <-arrived:
	case text := <-u.Pasted:
		answer = url.Values{"code": {text}, "state": {state}}
		if pasted, err := url.Parse(text); err == nil && pasted.RawQuery != "" {
			answer = pasted.Query()
		}
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if answer.Has("error") {
		return nil, fmt.Errorf("the provider refused: %.300s", strings.TrimSpace(answer.Get("error")+" "+answer.Get("error_description")))
	}
	return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
}

func scopesOf(headers []string) (scopes []string) {
	challenges, _ := oauthex.ParseWWWAuthenticate(headers) // One that is garbled names none.
	for _, challenge := range challenges {
		scopes = append(scopes, strings.Fields(challenge.Params["scope"])...)
	}
	return scopes
}
