// Package rest is the HTTP client for a forge's API.
//
// The token goes only to the API's own host, whatever redirects or links say.
// Rate limits are waited out and passing faults are retried, except that a POST
// which may have taken effect is never sent again: it fails with [ErrUnsure].
// A limit that is not waited out is an error, never a status for the caller to misread.
package rest

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// maxLog is how much of the end of a job's log is kept in memory.
const maxLog = 4 << 20

// NewClient returns a client that sends token, as a bearer, to the host of api.
// It uses the environment's proxy and certificate authorities.
func NewClient(api *url.URL, token string, environ env.List) *http.Client {
	retrying := retryablehttp.NewClient()
	retrying.Logger = nil
	retrying.RetryMax = 3
	retrying.RetryWaitMin = 250 * time.Millisecond
	retrying.RetryWaitMax = 4 * time.Second
	retrying.CheckRetry = shouldRetry
	retrying.Backoff = backoff
	retrying.ErrorHandler = retryablehttp.PassthroughErrorHandler
	retrying.HTTPClient = &http.Client{
		Timeout:   time.Minute,
		Transport: &http.Transport{Proxy: transport.Proxy(environ), TLSClientConfig: transport.TLS(environ), ForceAttemptHTTP2: true, IdleConnTimeout: 30 * time.Second},
		// The outer client follows redirects, so that each hop's host is checked.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &http.Client{Transport: &bearer{api: api, token: token, next: &retryablehttp.RoundTripper{Client: retrying}}}
}

type bearer struct {
	api   *url.URL
	token string
	next  http.RoundTripper
}

func (b *bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	req = req.Clone(context.WithValue(ctx, progress, &attempts{creates: req.Method == http.MethodPost && ctx.Value(repeatable) == nil}))
	if req.URL.Scheme == b.api.Scheme && req.URL.Host == b.api.Host {
		req.Header.Set("Authorization", "Bearer "+b.token)
	}
	resp, err := b.next.RoundTrip(req)
	if err != nil {
		if resp != nil {
			_ = resp.Body.Close()
		}
		return nil, err
	}
	// On seeing 0 beside this, go-github would refuse the next call itself, rather than let it wait here.
	resp.Header.Del("X-RateLimit-Reset")
	return resp, nil
}

// Log downloads a job's log and returns its end, where a failure shows.
func Log(ctx context.Context, client *http.Client, address string) (string, error) {
	body, err := open(ctx, client, address)
	if err != nil {
		return "", err
	}
	defer func() { _ = body.Close() }()
	var previous []byte
	for {
		chunk, err := io.ReadAll(io.LimitReader(body, maxLog/2))
		if err != nil || len(chunk) < maxLog/2 {
			return string(previous) + string(chunk), err
		}
		previous = chunk
	}
}
