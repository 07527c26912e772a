package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"unicode"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
)

var errNotAllowed = errors.New("not allowed; only the user can add it to the allowed hosts")

// A rule allows a host, on one port or on any.
type rule struct {
	// host is a name in lower case, "*." and a name, or an address.
	host, port string
}

// CheckHost says what is wrong with a HOST[:PORT], if anything. The host is a
// name, "*.name" for all below a name, or an address.
func CheckHost(text string) error {
	_, err := parseRule(text)
	return err
}

// Covers reports whether one HOST[:PORT] allows all that another does.
func Covers(wide, narrow string) bool {
	outer, outerErr := parseRule(wide)
	inner, innerErr := parseRule(narrow)
	return outerErr == nil && innerErr == nil && outer.names(inner.host) && (outer.port == "" || outer.port == inner.port)
}

func parseRule(text string) (rule, error) {
	host, port, err := net.SplitHostPort(strings.TrimSpace(text))
	if err != nil {
		host = strings.Trim(text, "[] ")
	}
	r := rule{host: canonical(host)}
	number, badPort := strconv.ParseUint(port, 10, 16)
	if number > 0 {
		r.port = strconv.FormatUint(number, 10)
	}
	ip, notAddress := netip.ParseAddr(r.host)
	name := strings.TrimPrefix(r.host, "*.")
	badName := slices.Contains(strings.Split(name, "."), "") || !spelling.IsLower(name, "-_.")
	if notAddress != nil && badName || ip.Zone() != "" && !spelling.IsPlain(ip.Zone(), "-_") || err == nil && (badPort != nil || number == 0) {
		return rule{}, fmt.Errorf("%q is not a host: write HOST or HOST:PORT with no scheme or path, such as registry.example, *.cdn.example or localhost:5432", text)
	}
	return r, nil
}

func canonical(host string) string {
	host = strings.TrimSuffix(host, ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().String()
	}
	// Only ASCII is folded: İ would become i, and the name with İ is someone else's.
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, host)
}

func isAddress(target string) bool {
	_, err := netip.ParseAddrPort(target)
	return err == nil
}

func (r rule) names(host string) bool {
	suffix, wild := strings.CutPrefix(r.host, "*")
	return r.host == host || wild && strings.HasSuffix(host, suffix)
}

// reaches reports whether the rule lets its name lead to an address. Whoever
// controls a name's records must not gain this machine's services or the
// cloud's metadata: those take "localhost", or a port that the user spelt out.
func (r rule) reaches(ip netip.Addr) bool {
	if ip = ip.Unmap(); ip.IsLoopback() || ip.IsUnspecified() {
		return r.host == "localhost" || r.port != ""
	}
	return !IsMetadata(ip)
}

// IsMetadata reports whether a cloud may hand out the machine's credentials at an address.
func IsMetadata(ip netip.Addr) bool { return host.IsMetadata(ip.AsSlice()) }

// NamesMetadata reports whether a HOST[:PORT] spells out such an address.
func NamesMetadata(text string) bool {
	r, _ := parseRule(text)
	ip, err := netip.ParseAddr(r.host)
	return err == nil && IsMetadata(ip)
}

// A filter decides what may be reached. It is safe for concurrent use.
type filter struct {
	rules []rule

	mu sync.Mutex
	// answered are the allowed names by the addresses that commands were given for them.
	answered map[netip.Addr][]string
	refused  []string
}

func newFilter(hosts []string) (*filter, error) {
	f := &filter{answered: map[netip.Addr][]string{}}
	for _, text := range hosts {
		r, err := parseRule(text)
		if err != nil {
			return nil, err
		}
		f.rules = append(f.rules, r)
	}
	return f, nil
}

// admit returns a dialer for an allowed HOST:PORT.
func (f *filter) admit(ctx context.Context, target string) (*net.Dialer, error) {
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	host = canonical(host)
	ip, notAddress := netip.ParseAddr(host)
	for _, r := range f.rules {
		switch {
		case r.port != "" && r.port != port:
		case notAddress == nil:
			if r.host == host || r.reaches(ip) && f.leadsTo(ctx, r, ip) {
				return new(net.Dialer), nil
			}
		case r.names(host):
			return &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
				if to, err := netip.ParseAddrPort(address); err != nil || !r.reaches(to.Addr()) {
					return fmt.Errorf("%s leads to %s, which is %w", host, address, errNotAllowed)
				}
				return nil
			}}, nil
		}
	}
	// A connection to loopback goes on to the commands' own servers.
	if !ip.IsLoopback() && !ip.IsUnspecified() {
		f.refuse(f.byName(ip, port, target))
	}
	return nil, fmt.Errorf("%s is %w", target, errNotAllowed)
}

// byName spells a target with the name that its address was given for, if any.
func (f *filter) byName(ip netip.Addr, port, target string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if names := f.answered[ip]; len(names) > 0 {
		return net.JoinHostPort(names[0], port)
	}
	return target
}

// leadsTo reports whether one of a rule's names has the address.
func (f *filter) leadsTo(ctx context.Context, r rule, ip netip.Addr) bool {
	known := func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return slices.ContainsFunc(f.answered[ip], r.names)
	}
	if !known() && r.host[0] != '*' {
		f.lookUp(ctx, r.host) // the command may have found it in /etc/hosts
	}
	return known()
}

// Allows reports whether a name is allowed, on some port.
func (f *filter) Allows(name string) bool {
	return slices.ContainsFunc(f.rules, func(r rule) bool { return r.names(name) })
}

// lookUp returns the addresses of an allowed name.
func (f *filter) lookUp(ctx context.Context, name string) []netip.Addr {
	if !f.Allows(name) {
		return nil
	}
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, ip := range addresses {
		addresses[i] = ip.Unmap()
		if !slices.Contains(f.answered[ip.Unmap()], name) {
			f.answered[ip.Unmap()] = append(f.answered[ip.Unmap()], name)
		}
	}
	return addresses
}

func (f *filter) refuse(target string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.refused) < 10 && !slices.Contains(f.refused, target) {
		f.refused = append(f.refused, target)
	}
}

// Refused returns the first few targets that were refused since the last call.
func (f *filter) Refused() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	// A resolver also tries each name with the machine's search domains at its end.
	var refused []string
	for _, target := range f.refused {
		extends := func(name string) bool { return strings.HasPrefix(target, name+".") }
		if !slices.ContainsFunc(f.refused, extends) && !slices.ContainsFunc(f.rules, func(r rule) bool { return extends(r.host) }) {
			refused = append(refused, target)
		}
	}
	f.refused = nil
	return refused
}
