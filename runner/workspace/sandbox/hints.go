package sandbox

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/clean"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/gitguard"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
)

// Explain adds to the complaint of a program that failed what the sandbox had to do with that.
func (p *Process) Explain(complaint string) string {
	if p.cell == nil {
		return complaint
	}
	return withNotes(complaint, p.cell.hints("", Result{Output: complaint, ExitCode: 1}))
}

func withNotes(output string, notes []string) string {
	for _, note := range notes {
		output = strings.TrimSuffix(output, "\n") + "\n[sandbox: " + clean.Text(note) + "]\n"
	}
	return output
}

// hints explain what the sandbox refused, and name the option that would allow it.
// Only the user can give one, and the wording says so. Hosts come from the proxy's
// own record. The kernel keeps none of files, so a path in an error is held against the view.
func (c *cell) hints(command string, result Result) (hints []string) {
	for _, word := range words(command) {
		if path := c.abs(word); len(c.standIns) > 0 && withinAny(c.standIns, path) {
			hints = append(hints, c.standInHint(path))
		}
	}
	if c.proxy != nil {
		for _, target := range c.proxy.Refused() {
			hints = append(hints, c.refusalHint(target, command+" "+result.Output))
		}
	}
	hints = append(hints, c.guard.Hint(result.Output))
	// Each line that is looked into costs some system calls.
	const maxLines = 50
	looked := 0
	for line := range strings.Lines(result.Output) {
		lower := strings.ToLower(line)
		has := func(phrases ...string) bool {
			return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
		}
		switch {
		case looked == maxLines:
			continue
		case has("permission denied", "read-only file system", "operation not permitted", "resource busy", "eacces", "erofs"):
			hints = append(hints, c.pathHint(line, true))
		case has("no such file", "enoent", "not found", "does not exist", "cannot find"):
			hints = append(hints, c.pathHint(line, false))
		case result.ExitCode == 0:
			continue
		case c.policy.Network:
			continue
		case has("dial udp"):
			hints = append(hints, c.lookUpHint(line))
		case c.proxy == nil && has("could not resolve host", "getaddrinfo", "nodename nor servname", "no such host", "unknownhostexception"):
			hints = append(hints, "commands have no network beyond loopback; the user can open it with "+
				c.policy.Spelling.With("allow-host", "HOST[:PORT]")+c.policy.Spelling.IfOffered(" or ", "allow-network"))
		case c.private && has("connection refused", "econnrefused", "couldn't connect", "could not connect", "failed to connect"):
			hints = append(hints, c.serverHint(command+" "+result.Output))
		default:
			continue
		}
		looked++
	}
	slices.Sort(hints)
	hints = slices.DeleteFunc(slices.Compact(hints), func(hint string) bool { return hint == "" || len(hint) > 500 })
	return hints[:min(len(hints), 3)]
}

// refusalHint is sure only of a host that the command or its output names. Go and npm
// ask their registries in passing, which has nothing to do with a test that fails.
func (c *cell) refusalHint(target, text string) string {
	name, _, err := net.SplitHostPort(target)
	if err != nil {
		name = target
	}
	if strings.Contains(text, name) {
		return c.hostHint(target)
	}
	return "this matters only if the output shows a network error: " + c.hostHint(target)
}

func (c *cell) hostHint(target string) string {
	return target + " is not an allowed host; the user can open it with " +
		c.policy.Spelling.With("allow-host", target) + c.policy.Spelling.IfOffered(", or all hosts with ", "allow-network")
}

// lookUpHint reads the error of Go's own resolver, whose datagrams never reach the proxy without namespaces.
func (c *cell) lookUpHint(line string) string {
	_, rest, _ := strings.Cut(line, "lookup ")
	name, _, found := strings.Cut(rest, " on ")
	if !found || c.proxy != nil && c.proxy.Allows(name) {
		return ""
	}
	return c.hostHint(name)
}

// serverHint names a port in the text on which a server listens outside the commands' private loopback.
func (c *cell) serverHint(text string) string {
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		sockets, _ := os.ReadFile(table)
		for line := range strings.Lines(string(sockets)) {
			const local, state, listening = 1, 3, "0A"
			fields := strings.Fields(line)
			if len(fields) <= state || fields[state] != listening {
				continue
			}
			_, hex, _ := strings.Cut(fields[local], ":")
			port, _ := strconv.ParseUint(hex, 16, 16)
			if regexp.MustCompile(fmt.Sprintf(`(?i)(:|/|port[ =]|, )%d\b`, port)).MatchString(text) {
				return fmt.Sprintf("the server on port %d runs outside the sandbox; the user can open it with %s",
					port, c.policy.Spelling.With("allow-host", fmt.Sprint("localhost:", port)))
			}
		}
	}
	return ""
}

func (c *cell) standInHint(path string) string {
	shown := "empty"
	if c.found.staged[path] != "" {
		shown = "git has it"
	}
	return fmt.Sprintf("%s is a blocked path, and shows as %s; %s", c.name(path), shown, c.opener("it", path))
}

// opener says how a blocked path can be opened, and calls it what.
func (c *cell) opener(what, path string) string {
	if c.policy.Paths.Sealed(path) {
		return "the organisation's policy keeps " + what + " closed"
	}
	return "the user can open " + what + " with " + c.policy.Spelling.With("expose", c.name(path))
}

// pathHint explains an error by the last path in its line that the sandbox closes.
// The error says that access was denied, or else that something is missing.
func (c *cell) pathHint(line string, denied bool) string {
	names := words(line)
	for i, word := range slices.Backward(names) {
		if i == 0 && len(names) > 1 {
			continue // the program that complains
		}
		if strings.Contains(line, "resource busy") {
			dir := c.abs(word)
			if at := slices.IndexFunc(c.standIns, func(path string) bool { return path != dir && pathpolicy.Within(dir, path) }); at >= 0 {
				return fmt.Sprintf("%s cannot be moved or removed, since it holds a blocked path; %s", c.name(dir), c.opener("that", c.standIns[at]))
			}
		}
		if !strings.ContainsAny(word, "/.") {
			continue // no path
		}
		if hint := c.closedHint(c.abs(word), denied); hint != "" {
			return hint
		}
	}
	return ""
}

func (c *cell) closedHint(path string, denied bool) string {
	isOwn := c.isOwn(path)
	if rest, moved := strings.CutPrefix(path, filepath.Join(c.home.dir, "moved")+"/"); moved {
		path = filepath.Join(c.view.user.home, rest)
	}
	path = pathpolicy.Resolve(path)
	_, blocked := c.policy.Paths.Blocked(path)
	info, _ := os.Stat(path)
	switch {
	case pathpolicy.Within("/proc", path) || pathpolicy.Within("/dev", path) && info == nil:
		return ""
	case info != nil && c.policy.Paths.IsUserSettings(path):
		return c.name(path) + " is a blocked path that no option opens, since it holds the user's settings and keys"
	case denied && withinAny(c.standIns, path):
		return c.standInHint(path)
	case info != nil && blocked && !c.found.canWrite(path):
		return c.name(path) + " is a blocked path; " + c.opener("it", path)
	case info != nil && info.Mode()&(os.ModeSocket|os.ModeDevice) != 0 && !c.found.canWrite(path):
		return fmt.Sprintf("the machine's Unix sockets and devices are closed; the user can open this one by adding %s to sandbox.shell_writable_paths", path)
	case info != nil && !c.shows(path) && !(denied && isOwn) && !c.leadsToShown(path):
		return path + " is outside the sandbox; the user can open it with sandbox.shell_readable_paths" + c.policy.Spelling.IfOffered(", or for writing with ", "add-dir")
	case !denied || isOwn && !c.shows(path):
		return ""
	case !c.found.canWrite(path) && !isOwn:
		return "commands can write only the workspace, $HOME and $TMPDIR; the user can open another folder with sandbox.shell_writable_paths" + c.policy.Spelling.IfOffered(" or ", "add-dir")
	case c.private && withinAny(gitguard.ReadOnly(c.policy.Paths.ProtectedPaths()), path):
		return c.name(path) + " belongs to another run's worktree, which is read-only to commands"
	}
	return ""
}

// isOwn reports whether a path, as commands see it, is in their home or their /tmp.
func (c *cell) isOwn(path string) bool {
	for _, mount := range slices.Backward(c.view.mounts) {
		if pathpolicy.Within(mount.Target, path) {
			return mount.Source != mount.Target && (mount.Kind == host.MountWritable || mount.Kind == host.MountOverlay)
		}
	}
	return withinAny(append([]string{c.home.dir, c.home.shared}, c.view.shared...), pathpolicy.Resolve(path))
}

// leadsToShown reports whether a folder is on the way to the workspace, or is the home: errors name those for other reasons.
func (c *cell) leadsToShown(dir string) bool {
	return slices.ContainsFunc(slices.Concat(c.view.writable, []string{c.view.home, "/tmp"}), func(path string) bool { return pathpolicy.Within(dir, path) })
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune("'\"`‘’:;()<>|&", r) })
}

func (c *cell) abs(word string) string { return pathpolicy.Absolute(c.policy.Roots[0], word) }
