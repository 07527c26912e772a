package sandbox

import (
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
	"github.com/blitz-runner/blitz/streamio"
)

// abilities are the means of confinement that a machine seems to offer.
type abilities struct {
	landlock             int
	namespaces, seatbelt bool
	// lack says why there is no sandbox, and is empty if there is one.
	lack string
}

// Probe reports the protections that commands will get, from a few system
// calls and small files. It reads only Shell, Network and Hosts of the policy.
func Probe(policy Policy) streamio.Sandbox {
	if policy.Shell == External || policy.Shell == Off {
		return streamio.Sandbox{Shell: policy.Shell, Protections: []string{}, Network: "all", Lapsed: []string{
			"commands can read blocked paths, and Blitz's keys through the operating system",
			"commands can write outside the workspace",
			"commands can use the whole network",
			"commands can change git hooks, git configuration and Blitz's policy files",
		}}
	}
	report := streamio.Sandbox{Shell: On, Protections: []string{}, Network: "loopback"}
	if policy.Network {
		report.Network = "all"
	} else if len(policy.Hosts) > 0 {
		report.Network = "hosts"
	}
	switch can := detect(); {
	case can.lack != "":
		report.Shell = Unavailable
	case can.seatbelt:
		report.Protections = []string{"seatbelt"}
	case can.namespaces && can.landlock < host.LandlockRefer:
		report.Protections = []string{"seccomp", "namespaces"}
	case can.namespaces:
		report.Protections = []string{"landlock", "seccomp", "namespaces"}
	default:
		report.Protections = []string{"landlock", "seccomp"}
	}
	return report
}

// Check returns the refusal that every command would meet, as far as that is known without a search.
func (s *Sandbox) Check() error {
	if s.policy.Shell != On {
		return nil
	}
	if lack := s.abilities().lack; lack != "" {
		return refusal(lack)
	}
	if slices.Contains(slices.Concat(s.policy.Roots, s.policy.Writable), "/") {
		return errNoBoundary
	}
	return nil
}

func refusal(cause string) error {
	return fmt.Errorf(`commands are refused because they cannot be sandboxed: %s. `+
		`If Blitz runs in a container or virtual machine of its own, set BLITZ_SANDBOX_SHELL=external (or sandbox.shell = "external"); `+
		`"off" runs commands with no boundary`, cause)
}
