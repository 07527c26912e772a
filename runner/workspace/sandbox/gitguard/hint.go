package gitguard

import (
	"slices"
	"strings"
)

// Hint explains a failure of git that the sandbox caused, or is "".
func (g *Guard) Hint(output string) string {
	output = strings.ToLower(output)
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(output, phrase) })
	}
	switch {
	case has("failed to write commit object", "unable to sign the tag") && has("gpg", "ssh-keygen", "public key", "private key", "load key", "agent"):
		return "git could not sign, and commands cannot reach the user's signing keys or agents; pass --no-gpg-sign (to git tag, --no-sign), and say that the work is unsigned"
	case has("refusing to install hooks with `core.hookspath` set") && len(g.Variables(nil)) > 0:
		return "the hooks that an earlier command installed run through core.hooksPath, which commands cannot unset; they go on running for commits"
	case has("could not write config file") && has("resource busy"):
		return "git's configuration holds a credential, so commands see a copy that they cannot change; use git -c NAME=VALUE"
	}
	return ""
}
