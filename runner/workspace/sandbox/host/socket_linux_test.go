package host

import (
	"encoding/binary"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

// socketAddress lays a target out as connect takes it.
func socketAddress(text string) []byte {
	target := netip.MustParseAddrPort(text)
	address := make([]byte, unix.SizeofSockaddrInet6)
	binary.BigEndian.PutUint16(address[2:], target.Port())
	if target.Addr().Is4() {
		binary.NativeEndian.PutUint16(address, unix.AF_INET)
		copy(address[4:], target.Addr().AsSlice())
	} else {
		binary.NativeEndian.PutUint16(address, unix.AF_INET6)
		copy(address[8:], target.Addr().AsSlice())
	}
	return address
}

// This asks only for the decision, and connects to nothing.
func TestWhichConnectionsAskForACloudsMetadata(t *testing.T) {
	for target, want := range map[string]bool{
		"169.254.169.254:80":          true,
		"169.254.170.2:80":            true,
		"168.63.129.16:32526":         true,
		"100.100.100.200:80":          true,
		"[::ffff:169.254.169.254]:80": true,
		"[fd00:ec2::254]:80":          true,
		"[fd20:ce::254]:80":           true,
		"[fe80::a9fe:a9fe]:80":        true,
		"169.254.169.254:53":          false,
		"127.0.0.1:80":                false,
		"10.0.0.1:443":                false,
		"[2001:db8::1]:443":           false,
	} {
		if got := asksForMetadata(socketAddress(target)); got != want {
			t.Errorf("%s: got %t", target, got)
		}
	}
	if setup := (supervisor{Confinement: Confinement{Landlock: LandlockUnixSockets, Network: true, NoMetadata: true}}); !setup.watchesConnect() {
		t.Error("with the newest Landlock, connections are not looked at")
	}
}
