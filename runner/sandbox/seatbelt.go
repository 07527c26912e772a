package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/pathpolicy"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// seatbeltBase denies by default, because a service that acts for its caller,
// such as launchd or the keychain, would be a way out.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork pseudo-tty file-read* user-preference-read ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership" "com.apple.bsd.dirhelper" "com.apple.system.logger"))
(allow file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx") (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`

const seatbeltNetwork = `(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))
`

const seatbeltCertificates = `(allow mach-lookup (global-name "com.apple.trustd.agent"))
`

// seatbelt returns the arguments that go before a command to confine it on
// macOS. Paths are passed as parameters, so none can alter the profile. Of the
// rules that match, the last one counts.
func seatbelt(policy Policy, found *survey) []string {
	var profile strings.Builder
	args := []string{sandboxExec}
	rule := func(format, path string) {
		fmt.Fprintf(&profile, format+"\n", fmt.Sprintf(`(param "P%d")`, len(args)))
		args = append(args, fmt.Sprintf("-DP%d=%s", len(args), path))
	}
	profile.WriteString(seatbeltBase)
	if policy.Network {
		profile.WriteString(seatbeltNetwork)
	}
	if policy.Network || len(policy.Hosts) > 0 {
		profile.WriteString(seatbeltCertificates)
	}
	// Sorted, a folder comes before what is in it, which thus overrides it.
	for _, path := range slices.Sorted(slices.Values(slices.Concat(found.writable, found.hidden))) {
		if slices.Contains(found.writable, path) {
			rule("(allow file-read* file-write* network-bind network-inbound network-outbound (subpath %s))", path)
		} else {
			rule("(deny file-read-data file-write* (subpath %s))", path)
		}
	}
	for _, path := range policy.Paths.ProtectedPaths() {
		rule("(deny file-write* (subpath %s))", pathpolicy.Resolve(path))
	}
	// Rules go by path, so renaming a folder would uncover what is in it.
	for _, dir := range found.foldersAbove(found.hidden) {
		rule("(deny file-write-unlink (literal %s))", dir)
	}
	return append(args, "-p", profile.String(), "--")
}
