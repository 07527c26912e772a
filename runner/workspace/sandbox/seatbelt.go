package sandbox

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/gitguard"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// seatbeltBase denies by default, because a service that acts for its caller,
// such as launchd or the keychain, would be a way out.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork pseudo-tty file-read-metadata user-preference-read ipc-posix-sem ipc-posix-shm)
(allow file-read* (literal "/" "/dev" "/dev/null" "/dev/zero" "/dev/random" "/dev/urandom" "/dev/tty" "/dev/ptmx" "/dev/dtracehelper" "/dev/autofs_nowait") (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership" "com.apple.bsd.dirhelper" "com.apple.system.logger"))
(allow file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx") (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`

// seatbeltTools is what Java and a headless Chromium need to start. Chromium's
// processes find each other through services that the first one registers.
const seatbeltTools = `(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow mach-register mach-lookup (global-name-regex #"\.MachPortRendezvousServer\.[0-9]+$" #"^org\.chromium\.crashpad\."))
(allow mach-register (global-name-regex #"^(org\.chromium|com\.google\.[Cc]hrome)\."))
(allow mach-lookup (global-name "com.apple.PowerManagement.control" "com.apple.system.notification_center" "com.apple.fonts" "com.apple.FontObjectsServer"))
(allow iokit-open (iokit-user-client-class "RootDomainUserClient" "IOSurfaceRootUserClient"))
(allow iokit-get-properties)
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
func seatbelt(policy Policy, found *survey, v *view, home []string) []string {
	var profile strings.Builder
	args := []string{sandboxExec}
	rule := func(format, path string) {
		fmt.Fprintf(&profile, format+"\n", fmt.Sprintf(`(param "P%d")`, len(args)))
		args = append(args, fmt.Sprintf("-DP%d=%s", len(args), path))
	}
	profile.WriteString(seatbeltBase + seatbeltTools)
	if policy.Network {
		profile.WriteString(seatbeltNetwork)
	}
	if policy.Network || len(policy.Hosts) > 0 {
		profile.WriteString(seatbeltCertificates)
	}
	rules := map[string]string{}
	for _, kind := range []struct {
		paths []string
		rule  string
	}{
		{v.emptied, "(deny file-read-data (subpath %s))"},
		{slices.Concat(v.system, v.opened, v.tools), "(allow file-read* (subpath %s))"},
		{v.shared, "(allow file-read* file-write* (subpath %s))"},
		{v.hidden, "(deny file-read-data file-write* (subpath %s))"},
		{slices.Concat(v.writable, home), "(allow file-read* file-write* network-bind network-inbound network-outbound (subpath %s))"},
	} {
		for _, path := range kind.paths {
			rules[path] = kind.rule
		}
	}
	// Sorted, a folder comes before what is in it, which thus overrides it.
	for _, path := range slices.Sorted(maps.Keys(rules)) {
		rule(rules[path], path)
	}
	// To learn its working folder, a program may list those above it.
	for _, root := range policy.Roots {
		for dir := filepath.Dir(root); dir != "/"; dir = filepath.Dir(dir) {
			rule("(allow file-read-data (literal %s))", dir)
		}
	}
	for _, path := range append(gitguard.ReadOnly(policy.Paths.ProtectedPaths()), policy.Paths.Policies()...) {
		rule("(deny file-write* (subpath %s))", pathpolicy.Resolve(path))
	}
	// Rules go by path, so renaming a folder would uncover what is in it.
	for _, dir := range found.foldersAbove(v.hidden) {
		rule("(deny file-write-unlink (literal %s))", dir)
	}
	return append(args, "-p", profile.String(), "--")
}
