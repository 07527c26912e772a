package host

import (
	"slices"
	"strings"
)

// IsMetadata reports whether a cloud may hand out the machine's credentials at an address
// of 4 or 16 bytes: on the link, or at one of Alibaba, Azure, Oracle, AWS or Google.
// It does without net/netip, whose initialisation the host would have to wait for.
func IsMetadata(ip []byte) bool {
	address := string(ip)
	if len(address) == 16 {
		address = strings.TrimPrefix(address, mappedIPv4)
	}
	switch len(address) {
	case 4:
		v4 := [4]byte([]byte(address))
		single := [][4]byte{{100, 100, 100, 200}, {168, 63, 129, 16}, {192, 0, 0, 192}}
		return v4[0] == 169 && v4[1] == 254 || slices.Contains(single, v4)
	case 16:
		const aws = "\xfd\x00\x0e\xc2"                                                    // fd00:ec2::/32
		const google = "\xfd\x20\x00\xce\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x54" // fd20:ce::254
		onLink := address[0] == 0xfe && address[1]&0xc0 == 0x80
		return onLink || strings.HasPrefix(address, aws) || address == google
	}
	return false
}

// mappedIPv4 starts an IPv4 address that is written as one of IPv6.
const mappedIPv4 = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff"
