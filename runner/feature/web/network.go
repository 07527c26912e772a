package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/proxy"
)

const (
	maxURL      = 8 << 10
	dialTimeout = 15 * time.Second
)

// A Network makes the connections that its guard allows.
type Network struct {
	Guard Guard
	// Env may name the machine's proxy.
	Env env.List
	// Commands, if set, reaches a server on the commands' own loopback.
	Commands func(ctx context.Context, port uint16) (net.Conn, error)

	// resolve stands in for the system's resolver in tests.
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// ParseURL reads a model's or a page's address. Its host is then spelt as it
// will be looked up, so that a rule sees through another spelling.
func ParseURL(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); len(text) > maxURL {
		return nil, fmt.Errorf("the URL is longer than %d bytes", maxURL)
	}
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" || !utf8.ValidString(address.Host) {
		return nil, fmt.Errorf("%.200q is not a web address; give a whole URL that starts with https:// or http://", text)
	}
	if address.User != nil {
		return nil, errors.New("the URL holds a user name or a password, which are never sent; leave them out")
	}
	host := address.Hostname()
	port := address.Port()
	if ip, err := netip.ParseAddr(host); err == nil {
		host = ip.Unmap().String()
	} else if host, err = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(host); err != nil || proxy.CheckHost(host) != nil || strings.ContainsAny(host, "*: ") {
		return nil, fmt.Errorf("%.200q is not the name of a host", address.Hostname())
	} else if _, err := netip.ParseAddr(host); err != nil && endsInNumber(host) {
		return nil, fmt.Errorf("%.200q is not the name of a host; write an address as four decimal numbers", address.Hostname())
	}
	address.Host = strings.TrimSuffix(net.JoinHostPort(host, port), ":")
	return address, nil
}

// endsInNumber reports whether a proxy or C's resolver would take a name for an
// address, as with 2130706433 or 0x7f.1, which the rules and the guard would not.
func endsInNumber(host string) bool {
	host = strings.TrimSuffix(host, ".")
	last := host[strings.LastIndexByte(host, '.')+1:]
	if digits, isHex := strings.CutPrefix(last, "0x"); isHex {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return strings.Trim(last, "0123456789") == ""
}

// Dial connects to HOST:PORT, through the machine's proxy if it has one for the scheme.
func (n Network) Dial(ctx context.Context, scheme, target string) (net.Conn, error) {
	via, err := n.route(ctx, &url.URL{Scheme: scheme, Host: target})
	switch {
	case err != nil:
		return nil, err
	case via != nil && via.Scheme != "http":
		return nil, fmt.Errorf("the machine's proxy is %s://, and only an http:// one can be used", via.Scheme)
	case via != nil:
		return proxy.DialThrough(ctx, via, target)
	}
	return n.dialDirect(ctx, target)
}

// route returns the proxy for a URL, or nil. A proxy looks the name up by
// itself, so the guard judges what the name leads to from here.
func (n Network) route(ctx context.Context, address *url.URL) (*url.URL, error) {
	via, err := proxy.Upstream(n.Env)(address)
	if via == nil || err != nil || isLocalName(address.Hostname()) {
		return nil, err
	}
	resolve := n.resolve
	if resolve == nil {
		resolve = net.DefaultResolver.LookupNetIP
	}
	addresses, err := resolve(ctx, "ip", address.Hostname())
	if err != nil && !n.Guard.Private {
		return nil, fmt.Errorf("%s cannot be looked up here, so it is not known to be public; if only the proxy can look names up, the user must set web.allow_private = true", address.Hostname())
	}
	for _, ip := range addresses {
		if err := n.Guard.Check(ip.Unmap()); err != nil {
			return nil, err
		}
	}
	return via, nil
}

func isLocalName(host string) bool {
	return strings.HasSuffix("."+strings.TrimSuffix(host, "."), ".localhost")
}

func (n Network) dialDirect(ctx context.Context, target string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	if isLocalName(host) {
		host = "localhost"
	}
	if ip, _ := netip.ParseAddr(host); n.Commands != nil && n.Guard.Loopback && (host == "localhost" || ip.IsLoopback()) {
		number, _ := strconv.ParseUint(port, 10, 16)
		if conn, err := n.Commands(ctx, uint16(number)); err == nil {
			return conn, nil
		}
	}
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return n.Guard.Check(to.Addr())
	}}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, port))
	if refusal, refused := errors.AsType[*AddressError](err); refused {
		return nil, refusal
	}
	return conn, err
}

// send makes one request, and follows no redirect.
func (n Network) send(request *http.Request) (*http.Response, error) {
	via, err := n.route(request.Context(), request.URL)
	if err != nil {
		return nil, err
	}
	sender := newTransport(n.Env, http.ProxyURL(via))
	if via == nil {
		sender.DialContext = func(ctx context.Context, _, target string) (net.Conn, error) { return n.dialDirect(ctx, target) }
	}
	return sender.RoundTrip(request)
}

// newTransport keeps no connection, since calls are seconds apart and each is judged anew.
func newTransport(environ env.List, via func(*http.Request) (*url.URL, error)) *http.Transport {
	return &http.Transport{Proxy: via, TLSClientConfig: transport.TLS(environ), DisableKeepAlives: true, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: 256 << 10}
}
