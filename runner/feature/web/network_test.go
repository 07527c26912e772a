package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// These addresses are only judged. No test connects to anything but its own loopback servers.
func TestGuardSortsAddresses(t *testing.T) {
	for kind, addresses := range map[string]string{
		"":                       "1.1.1.1 93.184.216.34 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808",
		"loopback":               "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::",
		"private":                "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 0.1.2.3 198.18.0.1 240.0.0.1 fc00::1 fec0::1 ::a00:1 2001::1 64:ff9b:1::1 ::ffff:10.0.0.1",
		"link-local or metadata": "169.254.169.254 169.254.170.2 fe80::1%eth0 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe fd00:ec2::254 100.100.100.200 168.63.129.16",
		"multicast or invalid":   "224.0.0.1 255.255.255.255 ff02::1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			ip := netip.MustParseAddr(text)
			got := ""
			if refusal, refused := errors.AsType[*AddressError](Guard{}.Check(ip)); refused {
				got = refusal.Kind
			}
			if got != kind {
				t.Errorf("%s is taken as %q, want %q", text, got, kind)
			}
			if got, want := (Guard{Loopback: true}).Check(ip) == nil, kind == "" || kind == "loopback"; got != want {
				t.Errorf("with loopback open, %s is allowed: %v", text, got)
			}
			if got, want := (Guard{Loopback: true, Private: true}).Check(ip) == nil, kind == "" || kind == "loopback" || kind == "private"; got != want {
				t.Errorf("with private addresses open, %s is allowed: %v", text, got)
			}
		}
	}
}

func TestAnIPv6SpellingIsJudgedAsItsIPv4Address(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.SampledFrom([]byte{0, 8, 10, 100, 127, 169, 172, 192, 224}).Draw(t, "first")
		ip := netip.AddrFrom4([4]byte(append([]byte{first}, rapid.SliceOfN(rapid.Byte(), 3, 3).Draw(t, "rest")...)))
		for _, prefix := range []string{"::ffff:", "64:ff9b::"} {
			if spelt := netip.MustParseAddr(prefix + ip.String()); (Guard{}.Check(spelt) == nil) != (Guard{}.Check(ip) == nil) {
				t.Fatalf("%s and %s are judged differently", spelt, ip)
			}
		}
	})
}

func TestParseURLSpellsAHostOneWay(t *testing.T) {
	for text, want := range map[string]string{
		"HTTPS://Example.COM/A?b#c":    "https://example.com/A?b#c",
		"http://ｅｘａｍｐｌｅ。com:80/":       "http://example.com:80/",
		"http://bücher.example":        "http://xn--bcher-kva.example",
		"http://r3---sn_a.example/":    "http://r3---sn_a.example/",
		"http://[::ffff:7f00:1]:8/":    "http://127.0.0.1:8/",
		"http://[::1]/":                "http://[::1]/",
		"http://１２７.0.0.1/":            "http://127.0.0.1/",
		"http://1.0xide/":              "http://1.0xide/",
		"http://2130706433/":           "",
		"http://0X7F000001/":           "",
		"http://0177.0.0.1/":           "",
		"http://127.1/":                "",
		"http://127.0.0.1./":           "",
		"file:///etc/passwd":           "",
		"view-source:http://a.example": "",
		"example.com":                  "",
		"http://a.example@b.example/":  "",
		"http://*.example/":            "",
	} {
		got := ""
		if address, err := ParseURL(text); err == nil {
			got = address.String()
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

// The proxy answers by itself, and the resolver is a table.
func TestThroughAProxyTheResolvedAddressIsJudgedFirst(t *testing.T) {
	var requests atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.Method != http.MethodConnect {
			_, _ = io.WriteString(w, r.URL.String())
		}
	}))
	defer upstream.Close()
	network := Network{Env: env.List{"HTTP_PROXY=" + upstream.URL, "HTTPS_PROXY=" + upstream.URL}, resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
		public := netip.MustParseAddr("203.0.113.5")
		private := netip.MustParseAddr("10.0.0.5")
		if found := map[string][]netip.Addr{"public.test": {public}, "mixed.test": {public, private}}[host]; found != nil {
			return found, nil
		}
		return nil, errors.New("no such host")
	}}
	get := func(host string) (*reply, error) {
		address, _ := ParseURL("http://" + host + "/page")
		return network.follow(t.Context(), address)
	}
	for host, want := range map[string]string{"mixed.test": "10.0.0.5 is a private address", "unknown.test": "not known to be public"} {
		_, fetchErr := get(host)
		_, dialErr := network.Dial(t.Context(), "https", host+":443")
		for _, err := range []error{fetchErr, dialErr} {
			if err == nil || !strings.Contains(err.Error(), want) || requests.Load() != 0 {
				t.Fatalf("%s: %v, after %d requests", host, err, requests.Load())
			}
		}
	}
	if got, err := get("public.test"); err != nil || string(got.body) != "http://public.test/page" {
		t.Fatalf("got %+v, %v", got, err)
	}
	tunnel, err := network.Dial(t.Context(), "https", "public.test:443")
	if err != nil {
		t.Fatal(err)
	}
	_ = tunnel.Close()
	network.Guard.Private = true
	if _, err := get("unknown.test"); err != nil {
		t.Errorf("with private addresses allowed, the proxy may look a name up: %v", err)
	}
}
