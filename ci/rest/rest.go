// Package rest is the HTTP client for a forge's API.
//
// The token goes only to the API's own host, whatever redirects or links say.
// Rate limits are waited out and passing faults are retried, except that a POST
// which may have taken effect is never sent again: it fails with [ErrUnsure].
package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// ErrUnsure marks a failed request that the forge may have carried out.
var ErrUnsure = errors.New("the forge gave no clear answer")

const (
	// maxWait is the longest that one rate limit is waited for.
	maxWait = 2 * time.Minute
	// maxLog is how much of the end of a job's log is kept in memory.
	maxLog = 4 << 20
)

// NewClient returns a client that sends token, as a bearer, to the host of api.
func NewClient(api *url.URL, token string) *http.Client {
	retrying := retryablehttp.NewClient()
	retrying.Logger = nil
	retrying.RetryMax, retrying.RetryWaitMin, retrying.RetryWaitMax = 3, 250*time.Millisecond, 4*time.Second
	retrying.CheckRetry, retrying.Backoff = shouldRetry, backoff
	retrying.ErrorHandler = retryablehttp.PassthroughErrorHandler
	retrying.HTTPClient.Timeout = time.Minute
	// The outer client follows redirects, so that each hop's host is checked.
	retrying.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: &transport{api: api, token: token, next: &retryablehttp.RoundTripper{Client: retrying}}}
}

type transport struct {
	api   *url.URL
	token string
	next  http.RoundTripper
}

// creates is the context key that tells shouldRetry of a POST.
type creates struct{}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(context.WithValue(req.Context(), creates{}, req.Method == http.MethodPost))
	if req.URL.Scheme == t.api.Scheme && req.URL.Host == t.api.Host {
		req.Header.Set("Authorization", "Bearer "+t.token)
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		if resp != nil {
			_ = resp.Body.Close()
		}
		return nil, err
	}
	if resp.StatusCode < 400 {
		// On seeing 0, go-github would refuse the next call itself, rather than let it wait here.
		resp.Header.Del("X-RateLimit-Remaining")
	}
	return resp, nil
}

func shouldRetry(ctx context.Context, resp *http.Response, err error) (bool, error) {
	if wait, limited := rateLimit(resp); limited {
		return wait <= maxWait, nil
	}
	retry, stop := retryablehttp.DefaultRetryPolicy(ctx, resp, err)
	if !retry || ctx.Value(creates{}) != true {
		return retry, stop
	}
	if err == nil {
		err = errors.New(resp.Status)
	}
	return false, fmt.Errorf("%w: %w", ErrUnsure, err)
}

func backoff(least, most time.Duration, attempt int, resp *http.Response) time.Duration {
	if wait, limited := rateLimit(resp); limited {
		return max(wait, least)
	}
	return retryablehttp.DefaultBackoff(least, most, attempt, nil)
}

// rateLimit reads how long a refusal asks to wait. GitHub refuses with 403 too.
func rateLimit(resp *http.Response) (wait time.Duration, limited bool) {
	if resp == nil || resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return 0, false
	}
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	reset, err := strconv.ParseInt(resp.Header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && resp.Header.Get("X-RateLimit-Remaining") == "0" {
		return time.Until(time.Unix(reset+1, 0)), true
	}
	return time.Minute, resp.StatusCode == http.StatusTooManyRequests
}

// Log downloads a job's log and returns its end, where a failure shows.
func Log(ctx context.Context, client *http.Client, address string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	resp, err := client.Do(req)
	if err != nil {
		// The address that it names may be a signed one.
		return "", errors.Unwrap(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return "", errors.New(resp.Status)
	}
	var previous []byte
	for {
		chunk, err := io.ReadAll(io.LimitReader(resp.Body, maxLog/2))
		if err != nil || len(chunk) < maxLog/2 {
			return string(previous) + string(chunk), err
		}
		previous = chunk
	}
}
