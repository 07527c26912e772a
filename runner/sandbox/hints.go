package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/pathpolicy"
)

// hints explain what looks like the sandbox's doing, and name the flag that
// would allow it. Only the user can give one, and the wording says so.
func (c *cell) hints(command string, result Result) (hints []string) {
	for _, word := range words(command) {
		if path := c.abs(word); len(c.standIns) > 0 && withinAny(c.standIns, path) {
			hints = append(hints, c.standInHint(path))
		}
	}
	if c.proxy != nil {
		for _, target := range c.proxy.Refused() {
			hints = append(hints, fmt.Sprintf("%s is not an allowed host; the user can open it with --allow-host %[1]s", target))
		}
	}
	for line := range strings.Lines(result.Output) {
		lower := strings.ToLower(line)
		has := func(phrases ...string) bool {
			return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
		}
		switch {
		case has("permission denied", "read-only file system", "operation not permitted", "resource busy", "eacces", "erofs"):
			hints = append(hints, c.pathHint(line))
		case result.ExitCode == 0:
		case len(c.standIns) > 0 && has("environment variable", "env var", "os.environ", "process.env", "dotenv", "unbound variable"):
			hints = append(hints, c.envHint())
		case c.policy.Network:
		case has("network is unreachable", "enetunreach", "could not resolve", "couldn't resolve", "name resolution", "eai_again",
			"enotfound", "name or service not known", "dial udp", "no such host", "unknownhostexception"):
			hints = append(hints, "commands have no network beyond loopback; the user can open it with --allow-host HOST[:PORT] or --allow-network")
		case has("connection refused", "econnrefused", "couldn't connect", "could not connect", "failed to connect"):
			hints = append(hints, "if that server runs outside the sandbox, the user can open it with --allow-host HOST:PORT")
		}
	}
	slices.Sort(hints)
	hints = slices.DeleteFunc(slices.Compact(hints), func(hint string) bool { return hint == "" || len(hint) > 500 })
	return hints[:min(len(hints), 3)]
}

func (c *cell) standInHint(path string) string {
	shown := "empty"
	if c.found.staged[path] != "" {
		shown = "git has it"
	}
	return fmt.Sprintf("%s is a blocked path, and shows as %s; the user can open it with --expose %[1]s", c.name(path), shown)
}

// envHint names the nearest hidden environment file. A program that loads one
// finds it empty, and complains only of a variable.
func (c *cell) envHint() string {
	files := slices.DeleteFunc(slices.Clone(c.standIns), func(path string) bool { return !strings.Contains(filepath.Base(path), ".env") })
	if len(files) == 0 {
		return ""
	}
	return c.standInHint(slices.MinFunc(files, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }))
}

// pathHint explains a refusal by the last path in its line that the sandbox closes.
func (c *cell) pathHint(line string) string {
	for i, word := range slices.Backward(words(line)) {
		if i == 0 && len(words(line)) > 1 {
			continue // the program that complains
		}
		if strings.Contains(line, "resource busy") {
			dir := c.abs(word)
			if at := slices.IndexFunc(c.standIns, func(path string) bool { return path != dir && pathpolicy.Within(dir, path) }); at >= 0 {
				return fmt.Sprintf("%s cannot be moved or removed, since it holds a blocked path; the user can open that with --expose %s", c.name(dir), c.name(c.standIns[at]))
			}
		}
		if !strings.ContainsAny(word, "/.") {
			continue // no path
		}
		path := pathpolicy.Resolve(c.abs(word))
		_, blocked := c.policy.Paths.Blocked(path)
		info, _ := os.Stat(path)
		switch {
		case withinAny(c.standIns, path):
			return c.standInHint(path)
		case blocked && !c.found.canWrite(path):
			return fmt.Sprintf("%s is a blocked path; the user can open it with --expose %[1]s", c.name(path))
		case info != nil && info.Mode().Type() == os.ModeSocket:
			return fmt.Sprintf("the machine's Unix sockets are closed; the user can open this one by adding %s to sandbox.shell_writable_paths", path)
		case !c.found.canWrite(path):
			return "commands can write only the workspace and $TMPDIR; the user can open another folder with --add-dir or sandbox.shell_writable_paths"
		case c.private && c.policy.Paths.Protected(path):
			return c.name(path) + " is protected and read-only to commands; use git -c NAME=VALUE for a git setting, and the file tools, which ask, for other changes"
		}
	}
	return ""
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune("'\"`‘’:;()<>|&", r) })
}

func (c *cell) abs(word string) string { return pathpolicy.Absolute(c.policy.Roots[0], word) }
