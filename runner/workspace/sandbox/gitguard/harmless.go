package gitguard

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
)

// A configChange is judged against the lines that a file had before.
type configChange struct {
	before      []line
	isSubmodule bool
	// canWrite reports whether commands can write a path.
	canWrite func(path string) bool
}

// harmful returns the lines of the changed file that may not stay.
func (c configChange) harmful(after []line) (found []line) {
	for _, l := range after {
		known := slices.ContainsFunc(c.before, func(old line) bool {
			return old.header == l.header && strings.TrimSpace(old.text) == strings.TrimSpace(l.text)
		})
		if !known && (c.redirects(l) || !c.renames(l) && !c.harmless(l)) {
			found = append(found, l)
		}
	}
	return found
}

// redirects reports whether a line gives a remote another address. The user's next push would follow.
func (c configChange) redirects(l line) bool {
	return l.key == "remote.*.url" && slices.ContainsFunc(c.before, l.sameSetting)
}

// renames reports whether a line has only moved, with its branch or remote, to a new name.
func (c configChange) renames(l line) bool {
	return (strings.HasPrefix(l.key, "branch.*.") || strings.HasPrefix(l.key, "remote.*.")) &&
		!slices.ContainsFunc(c.before, func(old line) bool { return strings.EqualFold(old.header, l.header) }) &&
		slices.ContainsFunc(c.before, func(old line) bool { return old.key == l.key && old.text == l.text })
}

func (l line) sameSetting(other line) bool {
	return l.key == other.key && strings.EqualFold(l.header, other.header)
}

// without returns the file less the bad lines, with the lines that they replaced in their places.
func (c configChange) without(after, bad []line) string {
	var kept []line
	for _, l := range after {
		if !slices.Contains(bad, l) {
			kept = append(kept, l)
			continue
		}
		for _, old := range c.before {
			if l.key != "" && l.sameSetting(old) && !slices.Contains(after, old) && !slices.Contains(kept, old) {
				old.text = strings.TrimSuffix(old.text, "\n") + "\n"
				kept = append(kept, old)
			}
		}
	}
	return join(kept)
}

// harmless reports whether a line can neither run code nor redirect the user's
// git. Git gains settings that run code faster than a list of them could follow.
func (c configChange) harmless(l line) bool {
	switch l.key {
	case "user.name", "user.email", "init.defaultbranch", "pull.rebase", "pull.ff", "push.default", "push.autosetupremote", "push.followtags",
		"fetch.prune", "merge.ff", "merge.conflictstyle", "rebase.autosquash", "rebase.autostash", "rebase.updaterefs", "rerere.enabled",
		"commit.gpgsign", "commit.verbose", "tag.gpgsign", "gc.auto", "index.sparse", "lfs.repositoryformatversion",
		"diff.algorithm", "diff.renames", "diff.colormoved", "log.date", "log.decorate", "branch.sort", "branch.autosetuprebase",
		"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase", "core.symlinks",
		"core.precomposeunicode", "core.autocrlf", "core.eol", "core.safecrlf", "core.quotepath", "core.whitespace", "core.abbrev", "core.longpaths",
		"core.sparsecheckout", "core.sparsecheckoutcone", "extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig",
		"branch.*.merge", "branch.*.rebase", "branch.*.description", "remote.*.fetch", "remote.*.tagopt", "remote.*.promisor", "remote.*.partialclonefilter",
		"submodule.active", "submodule.*.active", "submodule.*.branch",
		// An editor, gh and git-lfs write these unasked, also while a command runs.
		"branch.*.vscode-merge-base", "branch.*.github-pr-owner-number", "branch.*.github-pr-base-branch", "branch.*.gh-merge-base",
		"remote.*.gh-resolved", "lfs.*.access", "lfs.*.locksverify":
		return true
	case "branch.*.remote", "branch.*.pushremote":
		return l.value == "." || l.value != "" && spelling.IsPlain(l.value, "-_")
	case "submodule.*.update":
		return slices.Contains([]string{"checkout", "rebase", "merge", "none"}, l.value)
	case "submodule.*.url":
		// Git only fetches from it, which runs no hook there.
		return isHosted(l.value) || filepath.IsAbs(l.value)
	case "remote.*.url":
		// A push to a folder runs that repository's hooks, and "ext::" runs a program.
		isPlainPath := filepath.IsAbs(l.value) && !strings.ContainsAny(l.value, `"\#;`)
		return isHosted(l.value) || isPlainPath && !c.canWrite(l.value)
	case "core.worktree":
		return c.isSubmodule && len(c.before) == 0 && !filepath.IsAbs(l.value)
	}
	return l.inert || strings.HasPrefix(l.key, "color.") || strings.HasPrefix(l.key, "advice.")
}

func isHosted(url string) bool {
	return slices.ContainsFunc([]string{"https://", "http://", "ssh://git@", "git@"}, func(start string) bool { return strings.HasPrefix(url, start) })
}
