package proxy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// None of these resolves a name or connects anywhere.

func FuzzHostRule(f *testing.F) {
	for _, text := range []string{"example.com", "*.Example.com.:443", "[::1]:80", " localhost ", "..", "::ffff:1.2.3.4.", "::1%]"} {
		f.Add(text, "a.EXAMPLE.com.", "443")
	}
	f.Add("git.test", "gİt.test", "443")
	f.Fuzz(func(t *testing.T, text, host, port string) {
		r, err := parseRule(text)
		if err != nil {
			return
		}
		spelt := r.host
		if r.port != "" {
			spelt = net.JoinHostPort(r.host, r.port)
		}
		if again, err := parseRule(spelt); err != nil || again != r {
			t.Fatalf("%q is %+v, and that is %+v, %v", text, r, again, err)
		}
		if _, err := netip.ParseAddr(canonical(host)); err == nil {
			return
		}
		if _, err := (&filter{rules: []rule{r}}).admit(t.Context(), net.JoinHostPort(host, port)); err != nil {
			return
		}
		// A resolver folds the case of ASCII alone.
		name := []byte(strings.TrimSuffix(host, "."))
		for i, c := range name {
			if 'A' <= c && c <= 'Z' {
				name[i] += 'a' - 'A'
			}
		}
		parent, wild := strings.CutPrefix(r.host, "*.")
		if covered := string(name) == r.host || wild && bytes.HasSuffix(name, []byte("."+parent)); !covered || cmp.Or(r.port, port) != port {
			t.Errorf("%q admits %q on port %q", text, host, port)
		}
	})
}

func FuzzRequest(f *testing.F) {
	user := url.UserPassword("u", "p")
	for _, line := range []string{"CONNECT a.test:443", "GET http://a.test/x?;", "GET http://b@a.test:81", "GET /"} {
		f.Add(line + " HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: " + basic(user) + "\r\n\r\n")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		f.Fatal(err)
	}
	dialled := make(chan string, 16)
	p := ServeWith(listener, user, func(_ context.Context, _, target string) (net.Conn, error) {
		dialled <- target
		return nil, errNotAllowed
	})
	f.Cleanup(p.Close)
	f.Fuzz(func(t *testing.T, text string) {
		request, err := http.ReadRequest(bufio.NewReader(strings.NewReader(text)))
		if err != nil {
			return
		}
		known := request.Header.Get("Proxy-Authorization") == basic(user)
		reply := httptest.NewRecorder()
		p.handle(reply, request)
		if reply.Code < 400 || !known && (reply.Code != http.StatusProxyAuthRequired || len(dialled) > 0) {
			t.Errorf("the status is %d, after %d dials", reply.Code, len(dialled))
		}
		for len(dialled) > 0 {
			<-dialled
			if reply.Code != http.StatusForbidden {
				t.Errorf("a refusal became the status %d", reply.Code)
			}
		}
	})
}

// With no host allowed, each reply is an empty one to the query in its place.
func FuzzQueries(f *testing.F) {
	query, _ := (&dnsmessage.Message{Header: dnsmessage.Header{ID: 7}, Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName("a.test."), Type: dnsmessage.TypeA}}}).Pack()
	f.Add(bytes.Repeat(append([]byte{0, byte(len(query))}, query...), 2))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var replies bytes.Buffer
		new(filter).answerQueries(t.Context(), bytes.NewReader(stream), &replies)
		next := func(from *bytes.Buffer) (m dnsmessage.Message) {
			if err := m.Unpack(from.Next(int(binary.BigEndian.Uint16(from.Next(2))))); err != nil {
				t.Fatal(err)
			}
			return m
		}
		for queries := bytes.NewBuffer(stream); replies.Len() > 0; {
			if query, reply := next(queries), next(&replies); reply.ID != query.ID || reply.RCode != dnsmessage.RCodeNameError || len(reply.Answers) > 0 {
				t.Errorf("%v got %v", query, reply)
			}
		}
	})
}
