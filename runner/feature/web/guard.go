// Package web has web_fetch and web_search, and the guarded network that the
// browser shares with them.
//
// The rules judge a host's name, at the start of a call and at each redirect.
// A [Guard] judges its address, as the connection is made, so that no name can
// lead to this machine, its network or a cloud's credentials.
package web

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/blitz-runner/blitz/runner/workspace/sandbox/proxy"
)

// A Guard says which addresses may be reached. The zero Guard allows public ones.
type Guard struct {
	Loopback, Private bool
	// LoopbackSetting names what opens loopback, if web.allow_private is not the nearest.
	LoopbackSetting string
}

// An AddressError is a [Guard]'s refusal.
type AddressError struct {
	Address netip.Addr
	// Kind is what sort of address it is, and Setting what would open it, if anything.
	Kind, Setting string
}

func (e *AddressError) Error() string {
	if e.Setting == "" {
		return fmt.Sprintf("%s is a %s address, which is never reached", e.Address, e.Kind)
	}
	return fmt.Sprintf("%s is a %s address; the user can allow it with %s = true in their own settings", e.Address, e.Kind, e.Setting)
}

// Check returns an [*AddressError] unless the address may be reached.
func (g Guard) Check(address netip.Addr) error {
	const setting = "web.allow_private"
	ip := carried(address.WithZone(""))
	switch {
	case ip.IsLoopback() || ip.IsUnspecified():
		if g.Loopback {
			return nil
		} else if g.LoopbackSetting != "" {
			return &AddressError{address, "loopback", g.LoopbackSetting}
		}
		return &AddressError{address, "loopback", setting}
	case proxy.IsMetadata(ip):
		return &AddressError{address, "link-local or metadata", ""}
	case !ip.IsGlobalUnicast():
		return &AddressError{address, "multicast or invalid", ""}
	case g.Private || isPublic(ip):
		return nil
	}
	return &AddressError{address, "private", setting}
}

// isPublic leaves out the IANA's special-purpose ranges that may be routed within a site.
func isPublic(ip netip.Addr) bool {
	if ip.Is6() {
		return within(ip, "2000::/3") && !within(ip, "2001::/23")
	}
	return !ip.IsPrivate() && !within(ip, "0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4")
}

// carried returns the IPv4 address that an IPv6 one stands for, by mapping, NAT64 or 6to4.
func carried(ip netip.Addr) netip.Addr {
	switch octets := ip.As16(); {
	case within(ip, "64:ff9b::/96"):
		return netip.AddrFrom4([4]byte(octets[12:]))
	case within(ip, "2002::/16"):
		return netip.AddrFrom4([4]byte(octets[2:6]))
	}
	return ip.Unmap()
}

func within(ip netip.Addr, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(ip) })
}
