//go:build unix

package guards_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// One server has two names, of which only its address is allowed.
func TestAllowedDomainsBindAFetchAndItsRedirects(t *testing.T) {
	var strays atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.Host, "localhost"):
			strays.Add(1)
		case r.URL.Path == "/away":
			http.Redirect(w, r, "http://"+strings.Replace(r.Host, "127.0.0.1", "localhost", 1), http.StatusFound)
		default:
			fmt.Fprint(w, "the allowed page")
		}
	}))
	t.Cleanup(server.Close)
	get := func(url string) blitztest.Reply { return blitztest.Call("web_fetch", args{"url": url}) }
	p := project(t, guardrail("limits", "allowed_domains: [localhost, 127.0.0.1]", ""),
		get(server.URL), get(strings.Replace(server.URL, "127.0.0.1", "localhost", 1)).After("the allowed page"),
		get(server.URL+"/away").After("localhost is not in allowed_domains"), say("Done."))
	p.Settings("[web]\nallow_private = true\n")
	p.Write(p.BlitzHome+"/guardrails/limits.md", file("allowed_domains: [127.0.0.1]", ""))
	p.Exec("--allow", "web_fetch", "Go on.").Want(streamio.Success)
	same(t, strays.Load(), 0)
}
