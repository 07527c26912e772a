package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

type roundTrip func(*http.Request) (*http.Response, error)

func (r roundTrip) RoundTrip(req *http.Request) (*http.Response, error) { return r(req) }

func TestOnlyWhatIsSafeToRepeatIsRetriedAfterTheWaitThatWasAskedFor(t *testing.T) {
	const get, post, pause, cut = http.MethodGet, http.MethodPost, 250 * time.Millisecond, "{cut"
	exhausted := func(prefix string, reset int) http.Header {
		const bubbleStart = 946684800
		return http.Header{prefix + "-Remaining": {"0"}, prefix + "-Reset": {fmt.Sprint(bubbleStart + reset)}}
	}
	for name, c := range map[string]struct {
		method string
		mark   func(context.Context) context.Context
		// The first answer, or with always every one.
		status int
		header http.Header
		body   string
		always bool

		calls  int
		waited time.Duration
		err    string
	}{
		"a read after a fault":            {method: get, status: 502, calls: 2, waited: pause},
		"a post after a fault":            {method: post, status: 502, calls: 1, err: "no clear answer"},
		"a harmless post after a fault":   {method: post, mark: Repeatable, status: 502, calls: 2, waited: pause},
		"a read that is cut off":          {method: get, status: 200, body: cut, calls: 2, waited: pause},
		"a post that is cut off":          {method: post, status: 201, body: cut, calls: 1, err: "no clear answer"},
		"answers that are all empty":      {method: get, status: 200, always: true, calls: 4, waited: 7 * pause, err: "empty"},
		"a server that names its return":  {method: get, status: 503, header: http.Header{"Retry-After": {"20"}}, calls: 2, waited: 20 * time.Second},
		"a secondary limit with a time":   {method: post, status: 403, header: http.Header{"Retry-After": {"45"}}, calls: 2, waited: 45 * time.Second},
		"a secondary limit with none":     {method: post, status: 403, body: "You have exceeded a secondary rate limit.", calls: 2, waited: time.Minute},
		"a limit that never ends":         {method: post, status: 429, always: true, calls: 4, waited: 3 * time.Minute, err: "rate limit"},
		"GitHub's primary limit":          {method: post, status: 403, header: exhausted("X-Ratelimit", 30), calls: 2, waited: 32 * time.Second},
		"GitLab's limit":                  {method: post, status: 429, header: exhausted("Ratelimit", 90), calls: 2, waited: 92 * time.Second},
		"a limit of an hour":              {method: get, status: 403, header: exhausted("X-Ratelimit", 3598), calls: 1, err: "try again in 1h0m0s"},
		"a limit that is not worth it":    {method: get, mark: Once, status: 429, calls: 1, err: "rate limit"},
		"a post that is always too quick": {method: post, status: 422, body: "was submitted too quickly", always: true, calls: 2, waited: time.Minute},
		"GitLab's lock":                   {method: post, status: 409, body: "409 Conflict: Resource lock", calls: 2, waited: pause},
		"another conflict":                {method: post, status: 409, body: "Another open merge request already exists", calls: 1},
		"a missing permission":            {method: get, status: 403, body: "Resource not accessible by integration", calls: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := &url.URL{Scheme: "http", Host: "forge.test"}
				calls := 0
				began := time.Now()
				ctx := t.Context()
				client := NewClient(api, "token", nil)
				client.Transport.(*bearer).next.(*retryablehttp.RoundTripper).Client.HTTPClient.Transport = roundTrip(func(*http.Request) (*http.Response, error) {
					calls++
					if calls > 1 && !c.always {
						return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("{}"))}, nil
					}
					answer := &http.Response{StatusCode: c.status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(c.body))}
					maps.Copy(answer.Header, c.header)
					if c.body == cut {
						answer.Body = io.NopCloser(io.MultiReader(answer.Body, iotest.ErrReader(io.ErrUnexpectedEOF)))
					}
					return answer, nil
				})
				if c.mark != nil {
					ctx = c.mark(ctx)
				}
				request, _ := http.NewRequestWithContext(ctx, c.method, api.String(), strings.NewReader("{}"))
				answer, err := client.Do(request)
				if err == nil {
					_ = answer.Body.Close()
				}
				if calls != c.calls || time.Since(began) != c.waited || !strings.Contains(fmt.Sprint(err), cmp.Or(c.err, "<nil>")) || errors.Is(err, ErrUnsure) != (c.err == "no clear answer") {
					t.Errorf("%d calls in %s, and the error %v", calls, time.Since(began), err)
				}
			})
		})
	}
}

func TestOnlyTheEndOfALongLogIsKept(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.Repeat("x", 3*maxLog), "the end")
	}))
	defer server.Close()
	if log, err := Log(t.Context(), server.Client(), server.URL); err != nil || len(log) > maxLog || !strings.HasSuffix(log, "xthe end") {
		t.Errorf("%d bytes, and the error %v", len(log), err)
	}
}
