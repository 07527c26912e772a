//go:build unix

package mcp_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func streamable(options *mcp.StreamableHTTPOptions, traits ...string) http.Handler {
	server := newServer(traits...)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
}

func sse() http.Handler {
	return mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return newServer() }, nil)
}

func listen(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func TestEachHTTPTransportWorksAndCarriesTheHeaders(t *testing.T) {
	for name, c := range map[string]struct {
		handler http.Handler
		typ     string
	}{
		"streamable":          {streamable(nil), "http"},
		"plain JSON":          {streamable(&mcp.StreamableHTTPOptions{JSONResponse: true, Stateless: true}), "streamable-http"},
		"the newest protocol": {streamable(&mcp.StreamableHTTPOptions{Stateless: true}, "newest"), ""},
		"SSE":                 {sse(), "sse"},
		"SSE with no type":    {sse(), ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			url := listen(t, func(w http.ResponseWriter, r *http.Request) {
				if got := r.Header.Get("Authorization"); got != "Bearer header-secret-value" {
					t.Errorf("%s %s came with %q", r.Method, r.URL, got)
				}
				c.handler.ServeHTTP(w, r)
			})
			w.Setenv("PLAIN", "header-secret-value")
			w.Write("leak.txt", "header-secret-value\n")
			w.Script(use("echo"), bt.Call("read_file", bt.Args{"path": "leak.txt"}).After("echo got"), bt.Say("Done.").After("[masked:Authorization]"))
			w.Exec(flags(object{"type": c.typ, "url": url, "headers": object{"Authorization": "Bearer ${PLAIN}"}}, "Go.")...).Want(streamio.Success)
		})
	}
}

func TestAnHTTPServerThatDoesNotWorkSaysWhy(t *testing.T) {
	elsewhere := untouched(t)
	for want, handler := range map[string]http.HandlerFunc{
		"404 Not Found":           http.NotFound,
		"503 Service Unavailable": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"blitz mcp login db":      func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"it points to": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		},
		"EOF": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t)
			w.Script(bt.Say("Unused."))
			out := w.Exec(flags(object{"url": listen(t, handler) + "/?k=in-the-query"}, "Go.")...)
			bt.Contains(t, out.Want(streamio.Failed).Error, want)
			bt.Lacks(t, out.Stdout, "in-the-query")
		})
	}
}

func TestARestartedHTTPServerCostsNoCall(t *testing.T) {
	w := newWorld(t)
	var handler atomic.Value
	handler.Store(streamable(nil))
	url := listen(t, func(w http.ResponseWriter, r *http.Request) { handler.Load().(http.Handler).ServeHTTP(w, r) })
	w.Script(bt.Say("Ready."), use("echo"), bt.Say("Done.").After("echo got"))
	live := w.Drive(flags(object{"url": url})...)
	live.Send(&streamio.User{Text: "Wait."})
	bt.Next[*streamio.Result](live)
	handler.Store(streamable(nil))
	live.Send(&streamio.User{Text: "Go."})
	live.Finish().Want(streamio.Success, streamio.Success)
}

func TestAnHTTPServerThatHoldsSomeRequestsDoesNotHoldTheRun(t *testing.T) {
	w := newWorld(t)
	handler := streamable(nil)
	url := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			<-r.Context().Done()
			return
		}
		handler.ServeHTTP(w, r)
	})
	w.Script(use("echo"), bt.Say("Done.").After("echo got"))
	w.Exec(flags(object{"url": url}, "Go.")...).Want(streamio.Success)
}
