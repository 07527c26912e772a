package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/blitz-runner/blitz/runner/feature/mcp/oauth"
)

// A remote makes the HTTP requests of one session with a server.
type remote struct {
	// life ends every request: the SDK detaches some from their context.
	life    context.Context
	base    http.RoundTripper
	address *url.URL
	headers map[string]string
	// login is nil when the headers carry the credentials, or the server is to get none.
	login *oauth.Login
	// streamable says that a GET only opens a stream that the session can do without.
	streamable bool

	// refusal is the latest HTTP error, which the SDK passes on only as text.
	refusal atomic.Pointer[refusal]
}

// A refusal is an HTTP status that is not a success.
type refusal struct {
	status     int
	challenges []string
}

func (r *refusal) needsLogin() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden && strings.Contains(strings.Join(r.challenges, " "), "insufficient_scope")
}

// A delivery notes what became of the first POST made with its context.
type delivery struct {
	posted atomic.Bool
	// lostSession says that the server no longer knew the session, and so did nothing.
	lostSession atomic.Bool
}

type deliveryKey struct{}

func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	// Redirects and SSE's endpoint event could lead anywhere, with the headers and the arguments.
	if request.URL.Scheme != r.address.Scheme || request.URL.Host != r.address.Host {
		return nil, fmt.Errorf("it points to %s://%s; if that is right, make it the server's url", request.URL.Scheme, request.URL.Host)
	}
	ctx, cancel := context.WithCancel(request.Context())
	unlink := context.AfterFunc(r.life, cancel)
	release := func() { unlink(); cancel() }
	sideStream := r.streamable && request.Method == http.MethodGet && request.Header.Get("Last-Event-ID") == ""
	if sideStream {
		// Some servers send no headers until they have an event, and the SDK would wait.
		defer time.AfterFunc(2*time.Second, cancel).Stop()
	}
	response, err := r.authorized(request.Clone(ctx))
	if err != nil {
		release()
		if sideStream && r.life.Err() == nil && errors.Is(err, context.Canceled) {
			return &http.Response{StatusCode: http.StatusMethodNotAllowed, Header: http.Header{}, Body: http.NoBody}, nil
		}
		return nil, err
	}
	if status := response.StatusCode; status >= 400 && !sideStream {
		r.refusal.Store(&refusal{status, response.Header.Values("WWW-Authenticate")})
	}
	if d, ok := ctx.Value(deliveryKey{}).(*delivery); ok && request.Method == http.MethodPost && response.StatusCode/100 != 3 && !d.posted.Swap(true) {
		// The specification says 404, and servers built on its TypeScript examples say 400.
		unknown := response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusBadRequest
		d.lostSession.Store(unknown && request.Header.Get("Mcp-Session-Id") != "")
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessageBytes)
	}
	response.Body = body{&markedBody{ReadCloser: response.Body}, release}
	return response, nil
}

// authorized sends a request with its credentials, and once more with a new
// token if the server no longer takes the old one.
func (r *remote) authorized(request *http.Request) (*http.Response, error) {
	for name, value := range r.headers {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	refused := ""
	for {
		token, err := r.login.Token(request.Context(), refused)
		if err != nil {
			return nil, err
		}
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := r.base.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusUnauthorized || token == "" || refused != "" {
			return response, err
		}
		_ = response.Body.Close()
		refused = token
		request = request.Clone(request.Context())
		if request.GetBody != nil {
			request.Body, _ = request.GetBody() // It is in memory.
		}
	}
}

type body struct {
	io.ReadCloser
	release func()
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
