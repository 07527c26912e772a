package gitguard

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/spelling"
)

// A line is one line of a git configuration file, with its continuations. The
// reading is strict where git's is lenient: what is not plainly understood has
// no key, and so is never taken for harmless.
type line struct {
	text string
	// header is the text of the line that opened the section.
	header string
	// key is "section.name", or "section.*.name" in a subsection, in lower case.
	key, value string
	// inert marks a blank line, a comment, or a header with nothing after it.
	inert bool
}

func parse(text string) (lines []line) {
	var header, section, pending string
	for raw := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		continued := pending != ""
		if pending += raw; strings.HasSuffix(strings.TrimRight(raw, "\r\n"), `\`) {
			continue
		}
		l := line{text: pending}
		pending = ""
		bare := strings.Trim(l.text, " \t\r\n")
		switch {
		case strings.HasPrefix(bare, "["):
			header, section = bare, sectionOf(bare)
			l.inert = section != "" && !continued
		case continued:
		case bare == "" || bare[0] == '#' || bare[0] == ';':
			l.inert = true
		case section != "":
			name, value, _ := strings.Cut(bare, "=")
			if name = strings.TrimRight(name, " \t"); isWord(name) {
				l.key, l.value = section+"."+strings.ToLower(name), strings.Trim(value, " \t\"")
			}
		}
		l.header = header
		lines = append(lines, l)
	}
	if pending != "" {
		lines = append(lines, line{text: pending, header: header})
	}
	return lines
}

// sectionOf reads [name] and [name "subsection"], and nothing else.
func sectionOf(header string) string {
	inside, closed := strings.CutSuffix(header[1:], "]")
	name, subsection, has := strings.Cut(inside, ` "`)
	subsection, quoted := strings.CutSuffix(subsection, `"`)
	switch {
	case !closed || !isWord(name) || has && (!quoted || strings.ContainsAny(subsection, "\"\\\n")):
		return ""
	case has:
		return strings.ToLower(name) + ".*"
	}
	return strings.ToLower(name)
}

func isWord(name string) bool {
	return name != "" && spelling.IsPlain(name, "-")
}

// harmless reports whether a line can neither run code nor redirect the user's
// git. Git gains settings that run code faster than a list of them could follow.
func (l line) harmless() bool {
	switch l.key {
	case "user.name", "user.email", "init.defaultbranch", "pull.rebase", "pull.ff", "push.default", "push.autosetupremote",
		"fetch.prune", "merge.ff", "merge.conflictstyle", "rebase.autosquash", "rebase.autostash", "rerere.enabled",
		"commit.gpgsign", "tag.gpgsign", "gc.auto", "color.ui", "advice.detachedhead", "index.sparse", "lfs.repositoryformatversion",
		"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase", "core.symlinks",
		"core.precomposeunicode", "core.autocrlf", "core.eol", "core.safecrlf", "core.quotepath",
		"core.sparsecheckout", "core.sparsecheckoutcone", "extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig",
		"branch.*.merge", "branch.*.rebase", "branch.*.description", "remote.*.fetch", "remote.*.tagopt",
		"submodule.active", "submodule.*.active",
		// An editor, gh and git-lfs write these unasked, also while a command runs.
		"branch.*.vscode-merge-base", "branch.*.github-pr-owner-number", "branch.*.github-pr-base-branch", "branch.*.gh-merge-base",
		"remote.*.gh-resolved", "lfs.*.access", "lfs.*.locksverify":
		return true
	case "branch.*.remote", "branch.*.pushremote":
		return isWord(l.value) || l.value == "."
	case "remote.*.url", "submodule.*.url":
		// A local path would run that repository's hooks, and "ext::" a program.
		return slices.ContainsFunc([]string{"https://", "http://", "ssh://git@", "git@"}, func(start string) bool { return strings.HasPrefix(l.value, start) })
	}
	return l.inert
}

// harmful returns the lines of a changed file that may not stay.
func harmful(before, after []line, isSubmodule bool) (found []line) {
	for _, l := range after {
		known := slices.ContainsFunc(before, func(old line) bool {
			return old.header == l.header && strings.TrimSpace(old.text) == strings.TrimSpace(l.text)
		})
		// A remote may be added, but none redirected: the user's next push would follow.
		redirected := strings.HasSuffix(l.key, ".url") &&
			slices.ContainsFunc(before, func(old line) bool { return strings.EqualFold(old.header, l.header) && old.key == l.key })
		newWorkTree := l.key == "core.worktree" && isSubmodule && len(before) == 0 && !filepath.IsAbs(l.value)
		if !known && !newWorkTree && (redirected || !l.harmless()) {
			found = append(found, l)
		}
	}
	return found
}

func join(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		text.WriteString(l.text)
	}
	return text.String()
}
