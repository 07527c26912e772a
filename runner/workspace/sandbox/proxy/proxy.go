// Package proxy is the way from a closed network to a list of allowed hosts.
//
// It is an HTTP proxy. CONNECT carries TLS and any other TCP, by a host's name
// or by an address that an allowed name has. A CONNECT to port 53 is answered
// by the proxy itself, with the addresses of allowed names and no others, so
// no query leaves the machine for a name that is not allowed.
//
// It does not look inside TLS, so other sites at an allowed address can be reached.
// A program with its own UDP resolver, such as one built on musl, finds a host for
// plain TCP only by its address or in /etc/hosts.
package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// A Proxy serves one listener until it is closed.
type Proxy struct {
	*filter
	dial Dial
	// through, if set, names the machine's own proxy for a target, or is nil.
	through func(scheme, target string) *url.URL
	// credentials, if set, are what a client's Proxy-Authorization must be.
	credentials string
	server      *http.Server
	// direct and relayed carry plain HTTP: to its host, and to the machine's proxy.
	direct, relayed *http.Transport
	forward         *httputil.ReverseProxy
	ctx             context.Context
	stop            context.CancelFunc
}

// Serve starts a proxy to the hosts, each as [CheckHost] accepts it. It goes
// through the proxy that environ names, if any.
func Serve(listener net.Listener, hosts []string, environ env.List) (*Proxy, error) {
	filter, err := newFilter(hosts)
	if err != nil {
		return nil, err
	}
	upstream := Upstream(environ)
	through := func(scheme, target string) *url.URL {
		if via, _ := upstream(&url.URL{Scheme: scheme, Host: target}); via != nil && via.Scheme == "http" && !isAddress(target) {
			return via
		}
		return nil
	}
	p := &Proxy{filter: filter, through: through, dial: func(ctx context.Context, scheme, target string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		dialer, err := filter.admit(ctx, target)
		if err != nil {
			return nil, err
		}
		if via := through(scheme, target); via != nil {
			return DialThrough(ctx, via, target)
		}
		return dialer.DialContext(ctx, "tcp", target)
	}}
	p.serve(listener)
	return p, nil
}

// A Dial connects to a HOST:PORT, or says why not. The scheme is "https" for any tunnel.
type Dial func(ctx context.Context, scheme, target string) (net.Conn, error)

// ServeWith starts a proxy that leaves every decision to dial, and answers no
// DNS. It serves only a client that has the credentials.
func ServeWith(listener net.Listener, credentials *url.Userinfo, dial Dial) *Proxy {
	p := &Proxy{dial: dial, credentials: basic(credentials)}
	p.serve(listener)
	return p
}

func basic(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

// Upstream returns what names the machine's own proxy for a URL, if it has one.
func Upstream(environ env.List) func(*url.URL) (*url.URL, error) {
	return (&httpproxy.Config{
		HTTPProxy:  cmp.Or(environ.Get("HTTP_PROXY"), environ.Get("http_proxy")),
		HTTPSProxy: cmp.Or(environ.Get("HTTPS_PROXY"), environ.Get("https_proxy")),
		NoProxy:    cmp.Or(environ.Get("NO_PROXY"), environ.Get("no_proxy")),
	}).ProxyFunc()
}

func (p *Proxy) serve(listener net.Listener) {
	p.ctx, p.stop = context.WithCancel(context.Background())
	quiet := log.New(io.Discard, "", 0)
	p.relayed = &http.Transport{
		DisableCompression: true,
		Proxy:              func(r *http.Request) (*url.URL, error) { return p.through("http", targetOf(r)), nil },
	}
	p.direct = &http.Transport{
		DisableCompression: true,
		DialContext:        func(ctx context.Context, _, target string) (net.Conn, error) { return p.dial(ctx, "http", target) },
	}
	p.forward = &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:     p,
		FlushInterval: -1,
		ErrorLog:      quiet,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, err) },
	}
	p.server = &http.Server{
		Handler:           http.HandlerFunc(p.handle),
		BaseContext:       func(net.Listener) context.Context { return p.ctx },
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          quiet,
	}
	go func() { _ = p.server.Serve(listener) }() // it ends with Close
}

// RoundTrip sends a plain request on. The machine's proxy gets it as it is, since
// most allow a tunnel only to port 443.
func (p *Proxy) RoundTrip(r *http.Request) (*http.Response, error) {
	if p.through == nil || r.URL.Scheme != "http" || p.through("http", targetOf(r)) == nil {
		return p.direct.RoundTrip(r)
	}
	if _, err := p.admit(r.Context(), targetOf(r)); err != nil {
		return nil, err
	}
	return p.relayed.RoundTrip(r)
}

func targetOf(r *http.Request) string {
	return net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "80"))
}

// Close ends every connection.
func (p *Proxy) Close() {
	p.stop()
	_ = p.server.Close()
	p.direct.CloseIdleConnections()
	p.relayed.CloseIdleConnections()
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if errors.Is(err, errNotAllowed) {
		status = http.StatusForbidden
	}
	http.Error(w, "Blitz's sandbox: "+err.Error(), status)
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	if p.credentials != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), []byte(p.credentials)) != 1 {
		w.Header().Set("Proxy-Authenticate", `Basic realm="Blitz"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	if r.Method != http.MethodConnect {
		p.forward.ServeHTTP(w, r)
		return
	}
	var server net.Conn
	if r.URL.Port() != "53" || p.filter == nil {
		var err error
		if server, err = p.dial(r.Context(), "https", r.URL.Host); err != nil {
			fail(w, err)
			return
		}
		defer server.Close()
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	// The request's own context would end when the client closes its sending half.
	defer context.AfterFunc(p.ctx, func() { _ = client.Close() })()
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	if server == nil {
		p.answerQueries(p.ctx, buffered, client)
		return
	}
	defer context.AfterFunc(p.ctx, func() { _ = server.Close() })()
	sent := make(chan struct{})
	go func() {
		relay(server, buffered)
		close(sent)
	}()
	relay(client, server)
	<-sent
}

// relay passes an end of input on, and leaves the other direction open.
func relay(to net.Conn, from io.Reader) {
	_, err := io.Copy(to, from)
	if tcp, ok := to.(*net.TCPConn); ok && err == nil {
		_ = tcp.CloseWrite()
	} else {
		_ = to.Close()
	}
}

// DialThrough opens a tunnel through an HTTP proxy.
func DialThrough(ctx context.Context, via *url.URL, target string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "80")))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if via.User != nil {
		request.Header.Set("Proxy-Authorization", basic(via.User))
	}
	if err = request.Write(conn); err == nil {
		var reply *http.Response
		if reply, err = http.ReadResponse(bufio.NewReader(byteByByte{conn}), request); err == nil && reply.StatusCode != http.StatusOK { //nolint:bodyclose // the body is the tunnel
			err = fmt.Errorf("the machine's proxy answered %s", reply.Status)
		}
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// byteByByte keeps a buffer from taking the greeting of a server that speaks first.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
