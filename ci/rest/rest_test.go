package rest

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestOnlyWhatIsSafeToRepeatIsRetried(t *testing.T) {
	exhausted := func(reset time.Duration) http.Header {
		return http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {fmt.Sprint(time.Now().Add(reset).Unix())}}
	}
	for name, c := range map[string]struct {
		method string
		status int
		header http.Header
		calls  int32
		unsure bool
	}{
		"a read after a fault":      {http.MethodGet, 502, nil, 2, false},
		"a post after a fault":      {http.MethodPost, 502, nil, 1, true},
		"a secondary limit":         {http.MethodPost, 403, http.Header{"Retry-After": {"0"}}, 2, false},
		"a primary limit that ends": {http.MethodPost, 403, exhausted(-time.Minute), 2, false},
		"a limit of an hour":        {http.MethodGet, 403, exhausted(time.Hour), 1, false},
		"a missing permission":      {http.MethodGet, 403, nil, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if calls.Add(1) == 1 {
					for name, values := range c.header {
						w.Header()[name] = values
					}
					w.WriteHeader(c.status)
				}
			}))
			defer server.Close()
			api, _ := url.Parse(server.URL)
			request, _ := http.NewRequest(c.method, server.URL, strings.NewReader("{}"))
			if _, err := NewClient(api, "token").Do(request); calls.Load() != c.calls || errors.Is(err, ErrUnsure) != c.unsure {
				t.Errorf("%d calls, and the error %v", calls.Load(), err)
			}
		})
	}
}

func TestTheWaitIsTheOneThatTheForgeAskedFor(t *testing.T) {
	refusal := &http.Response{StatusCode: http.StatusForbidden, Header: http.Header{"Retry-After": {"45"}}}
	if wait := backoff(time.Millisecond, time.Second, 0, refusal); wait != 45*time.Second {
		t.Errorf("waits %s", wait)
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
