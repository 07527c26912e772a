// Package toolbox_test tests the web, browser, language server and notebook
// tools. Every server here is the test's own, on loopback.
package toolbox_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

type args = blitztest.Args

// A site has two names for the rules to tell apart: URL is at 127.0.0.1, and Other at localhost.
type site struct {
	*http.ServeMux
	URL, Other string

	mu    sync.Mutex
	paths []string
}

// newSite serves pages, in which OTHER stands for the second name. /go?to=URL redirects.
func newSite(t testing.TB, pages map[string]string) *site {
	s := &site{ServeMux: http.NewServeMux()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.paths = append(s.paths, r.URL.Path)
		s.mu.Unlock()
		s.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	s.Other = strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	s.HandleFunc("/go", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.FormValue("to"), http.StatusFound) })
	for path, page := range pages {
		s.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, strings.ReplaceAll(page, "OTHER", s.Other))
		})
	}
	return s
}

func (s *site) served(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.paths, path)
}

// play runs the calls as a turn that succeeds, and returns what each gave the model.
func play(t *testing.T, p *blitztest.Project, flags []string, calls ...blitztest.Reply) []string {
	t.Helper()
	p.Script(append(calls, blitztest.Say("Done."))...)
	out := p.Exec(append(flags, "Do it.")...)
	out.Want(streamio.Success)
	return out.ToolOutputs()
}

func allow(rules ...string) []string { return []string{"--allow", strings.Join(rules, ",")} }
