package proxy

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func TestAProxyWithCredentialsServesNobodyElse(t *testing.T) {
	site := httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	right := url.UserPassword("blitz", "right")
	defer ServeWith(listener, right, func(ctx context.Context, _, target string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", target)
	}).Close()
	for _, user := range []*url.Userinfo{nil, url.UserPassword("blitz", "wrong"), right} {
		tunnel, err := DialThrough(t.Context(), &url.URL{Host: listener.Addr().String(), User: user}, site.Listener.Addr().String())
		if (err == nil) != (user == right) {
			t.Errorf("as %q: %v", user, err)
		}
		if err == nil {
			_ = tunnel.Close()
		}
	}
}
