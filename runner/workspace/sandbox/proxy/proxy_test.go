package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"testing"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

func TestCheckHost(t *testing.T) {
	for text, valid := range map[string]bool{
		"Example.test": true, "db:5432": true, "*.example.test": true, "10.0.0.1:80": true, "[::1]:80": true, "::1": true,
		"": false, "*": false, "https://example.test": false, "example.test/path": false, "db:0": false, "db:99999": false, "db:": false, "a*.test": false, "a,b": false,
	} {
		if err := CheckHost(text); (err == nil) != valid {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestNamesAreMatchedWhole(t *testing.T) {
	f, _ := newFilter([]string{"a.test:443", "*.b.test"})
	for target, want := range map[string]bool{
		"a.test:443": true, "A.TEST.:443": true, "x.y.b.test:1": true,
		"a.test:80": false, "xa.test:443": false, "a.test.c.test:443": false, "b.test:1": false, "xb.test:1": false,
	} {
		if _, err := f.admit(t.Context(), target); errors.Is(err, errNotAllowed) == want {
			t.Errorf("%s: got %v", target, err)
		}
	}
	if refused := f.Refused(); !slices.Contains(refused, "a.test:80") || len(f.Refused()) > 0 {
		t.Errorf("refused: %q", refused)
	}
}

func TestANameCannotLeadToTheMachineItself(t *testing.T) {
	for _, address := range []string{"127.0.0.1", "::ffff:127.0.0.1", "0.0.0.0", "fe80::1"} {
		if (rule{host: "a.test"}).reaches(netip.MustParseAddr(address)) {
			t.Errorf("a.test may lead to %s", address)
		}
	}
}

func serve(t *testing.T, environ env.List, hosts ...string) *url.URL {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p, err := Serve(listener, hosts, environ)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return &url.URL{Scheme: "http", Host: listener.Addr().String()}
}

func get(server *httptest.Server, via *url.URL, address string) string {
	transport := server.Client().Transport.(*http.Transport).Clone()
	transport.Proxy = http.ProxyURL(via)
	defer transport.CloseIdleConnections()
	reply, err := (&http.Client{Transport: transport}).Get(address)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return string(body)
}

func TestHTTPAndTLSReachOnlyAllowedHosts(t *testing.T) {
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) }))
		defer server.Close()
		const path = "/@scope%2fname?a=1;b"
		if got := get(server, serve(t, nil, server.Listener.Addr().String()), server.URL+path); got != path {
			t.Errorf("%s: got %q", server.URL, got)
		}
		if got := get(server, serve(t, nil, "127.0.0.1:1"), server.URL+path); got == path {
			t.Errorf("%s was reached", server.URL)
		}
	}
}

func TestTheMachinesOwnProxyIsUsed(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\n"+r.Method+" "+r.RequestURI)
	}))
	defer upstream.Close()
	via := serve(t, env.List{"http_proxy=" + upstream.URL, "https_proxy=" + upstream.URL}, "a.test")
	for address, want := range map[string]string{"http://a.test/": "GET http://a.test/", "http://b.test/": "Blitz's sandbox: b.test:80 is " + errNotAllowed.Error() + "\n"} {
		if got := get(upstream, via, address); got != want {
			t.Errorf("%s: got %q", address, got)
		}
	}
	tunnel, err := DialThrough(t.Context(), via, "a.test:22")
	if err != nil {
		t.Fatal(err)
	}
	defer tunnel.Close()
	if greeting, _ := io.ReadAll(tunnel); string(greeting) != "CONNECT a.test:22" {
		t.Errorf("the server's first words came as %q", greeting)
	}
}

func TestOnlyAllowedNamesResolve(t *testing.T) {
	f, _ := newFilter([]string{"localhost"})
	resolver := &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		client, server := net.Pipe()
		go f.answerQueries(ctx, server, server)
		return client, nil
	}}
	_, err := resolver.LookupHost(t.Context(), "other.test.")
	if failure, ok := errors.AsType[*net.DNSError](err); !ok || !failure.IsNotFound {
		t.Errorf("got %v", err)
	}
	if got := f.lookUp(t.Context(), "localhost"); !slices.Contains(got, netip.MustParseAddr("127.0.0.1")) {
		t.Errorf("localhost is %v", got)
	}
}
