package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
)

// A view is what commands are shown of the machine's files, by whatever means.
// Its paths exist, and have their links resolved.
type view struct {
	policy Policy
	user   *user
	// home is the user's.
	home string

	writable []string
	// system folders and opened paths are read. So are tools, the user's
	// toolchains and caches, which commands may seem to write.
	system, opened, tools []string
	// hidden are closed although they may lie in one of those.
	hidden []string
	// emptied are folders that show only what is opened within them.
	emptied []string
	// links lead from where the user's settings name something to where it is.
	links map[string]string
	// gitConfig is the user's, as commands get it.
	gitConfig string

	// shared is the machine's /tmp, if commands may write that.
	shared []string
	// mounts are set where there are namespaces.
	mounts []host.Mount
}

// newView takes the files of the user's git configuration that must be hidden, and the text to use in their place.
func newView(policy Policy, found *survey, gitFiles []string, gitConfig string) *view {
	v := &view{policy: policy, user: newUser(policy.Env, found.writable), links: map[string]string{}, writable: outermost(existing(found.writable))}
	if v.user.home != "" {
		v.home = v.resolve(v.user.home)
	}
	for _, path := range policy.Writable {
		if !withinAny(policy.Roots, path) {
			v.resolve(path)
		}
	}
	for _, path := range existing(systemFolders()) {
		v.system = append(v.system, v.resolve(path))
	}
	v.system = outermost(existing(v.system))

	for _, path := range slices.Concat(found.around, policy.Readable, v.exposedPaths(), v.gitPaths(found, gitConfig)) {
		v.open(path)
	}
	if own := ownScratch(policy); own != "" {
		v.emptied = append(v.emptied, filepath.Dir(own))
		v.open(own)
	}
	if policy.Among != "" {
		v.emptied = append(v.emptied, pathpolicy.Resolve(policy.Among))
	}
	if policy.Sealed {
		v.emptied = append(v.emptied, pathpolicy.Resolve(TempDir(policy.Env)))
	}
	if v.home != "" && !v.opensHome() && !slices.Contains(v.system, v.home) {
		v.emptied = append(v.emptied, v.home) // it may lie in a system folder
	}
	v.addTools()
	v.hidden = outermost(existing(slices.Concat(found.hidden, gitFiles, systemSecrets(), v.blockedInTools())))
	return v
}

// resolve follows a path's links, and notes that commands need the path to lead to the same place.
func (v *view) resolve(path string) string {
	resolved := pathpolicy.Resolve(path)
	if v.home != "" && pathpolicy.Within(v.user.home, path) {
		path = v.home + path[len(v.user.home):]
	}
	if path != resolved {
		v.links[path] = resolved
	}
	return resolved
}

// open adds a path to read. In a writable folder it is open already, or a link that the checkout chose.
func (v *view) open(path string) {
	if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) || passesThrough(v.writable, path) {
		return
	}
	for _, part := range without(v.resolve(path), []string{"/proc", "/dev", "/tmp"}) {
		if !withinAny(v.writable, part) && !slices.Contains(v.opened, part) {
			v.opened = append(v.opened, part)
		}
	}
}

func (v *view) exposedPaths() (paths []string) {
	for _, pattern := range v.policy.Exposed {
		base := v.policy.Roots[0]
		if rest, inHome := strings.CutPrefix(pattern, "~/"); inHome {
			base = v.user.home
			pattern = rest
		}
		matches, _ := doublestar.FilepathGlob(pathpolicy.Absolute(pathpolicy.Escape(base), pattern)) // a bad one was refused earlier
		paths = append(paths, matches...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return v.policy.Paths.Sealed(pathpolicy.Resolve(path)) })
}

func (v *view) addTools() {
	for _, s := range stores() {
		switch users := v.user.locate(s.path); {
		case v.policy.withholds(s):
			// It may lie in a system folder. One in the home is out of sight already.
			if dir := pathpolicy.Resolve(users); isFolder(users) && withinAny(slices.Concat(v.system, v.opened), dir) && !v.isTooWide(dir) {
				v.emptied = append(v.emptied, dir)
			}
		case s.kind != parent:
			v.addTool(users, true)
		}
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(toolchains(v.policy.Env, v.writable)))) {
		v.addTool(path, false)
	}
	v.tools = outermost(v.tools)
}

func (v *view) addTool(path string, isStore bool) {
	info, err := os.Stat(path)
	if err != nil || passesThrough(v.writable, path) {
		return
	}
	resolved := pathpolicy.Resolve(path)
	if _, blocked := v.policy.Paths.Blocked(resolved); blocked || v.isTooWide(resolved) {
		return
	}
	v.resolve(path)
	inHome := v.home != "" && pathpolicy.Within(v.home, resolved)
	if !withinAny(v.system, resolved) || inHome || info.IsDir() && (isStore || isEnvironment(resolved)) {
		v.tools = append(v.tools, resolved)
	}
}

// isTooWide reports whether a folder that a variable names holds more than a tool's own files.
func (v *view) isTooWide(dir string) bool {
	holds := func(path string) bool { return path != "" && pathpolicy.Within(dir, path) }
	return slices.ContainsFunc(slices.Concat(v.system, []string{v.home, "/tmp", "/var/tmp", "/proc", "/dev", pathpolicy.Resolve(v.policy.Cache)}), holds)
}

// blockedInTools looks at the top of each toolchain, where a setting would lie. Caches are too large to list.
func (v *view) blockedInTools() (paths []string) {
	for _, dir := range v.tools {
		for _, name := range []string{".env", ".npmrc", "pip.conf", ".netrc", "etc/npmrc", ".condarc"} {
			path := filepath.Join(dir, name)
			if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
				continue
			}
			_, blocked := v.policy.Paths.Blocked(path)
			if text := readSettings(path); blocked || v.withoutCredentials(text) != text {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// grants lists what Landlock is to let commands read.
func (v *view) grants() []string {
	// A store that is made later, as by a login, is closed already.
	closed := slices.Concat(v.hidden, v.policy.Paths.Stores())
	holes := slices.Concat(closed, v.emptied)
	paths := []string{"/proc"}
	for _, path := range slices.Concat(v.system, v.opened, v.tools) {
		if !withinAny(closed, path) {
			paths = append(paths, without(path, holes)...)
		}
	}
	return paths
}

// opensHome reports whether the user has opened the whole home folder.
func (v *view) opensHome() bool {
	return v.home != "" && (withinAny(v.writable, v.home) || withinAny(v.opened, v.home))
}

// shows reports whether commands find the machine's own file at a path, unless it is hidden.
func (c *cell) shows(path string) bool {
	v := c.view
	for _, mount := range slices.Backward(v.mounts) {
		if mount.Kind != host.MountLink && pathpolicy.Within(mount.Target, path) {
			return mount.Source == mount.Target || mount.Kind == host.MountOverlay
		}
	}
	// The innermost folder decides.
	innermost := ""
	shown := false
	for _, dir := range v.emptied {
		if pathpolicy.Within(dir, path) && len(dir) > len(innermost) {
			innermost = dir
		}
	}
	for _, dir := range slices.Concat(v.system, v.opened, v.tools, v.writable, v.shared) {
		shown = shown || pathpolicy.Within(dir, path) && len(dir) > len(innermost)
	}
	return shown
}
