package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// A movedHome is the commands' home where there are no overlays: a folder of its own,
// to which HOME and the tools' variables lead. What the user has installed and
// downloaded is lent to it by links, through which commands can read but not write.
type movedHome struct {
	*cell
	// root keeps links that earlier commands left from leading us elsewhere.
	root *os.Root
}

// moveHome sets the cell's variables, and returns the folders that commands must be
// able to write. What cannot be lent only costs a tool its head start.
func (c *cell) moveHome() (writable []string, err error) {
	dir := filepath.Join(c.home.dir, "moved")
	variables, err := c.home.furnish(dir, dir, c.view)
	if err != nil {
		return nil, fmt.Errorf("making the commands' home: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if c.view.home != "" && withinAny(c.view.writable, c.view.home) {
		// The user has opened the whole home, so commands work in that.
		c.env = env.List{"TMPDIR=" + c.policy.Temp, "GIT_CONFIG_GLOBAL=" + filepath.Join(dir, ".gitconfig")}
		return []string{dir}, nil
	}
	c.env = slices.Concat(variables, c.toolVariables(dir, false))
	m := movedHome{c, root}
	m.placeStores()
	m.lendOpened()
	m.lendGo()
	m.letPnpmReinstall()
	m.lendPython()
	m.lendWrappers()
	if !c.policy.Sealed {
		m.lendNpm()
		m.lendRust()
		m.lendJava()
	}
	// Cargo also reads the settings of each folder above the workspace, and stops at one that it cannot.
	for _, name := range []string{".cargo/config.toml", ".cargo/config"} {
		if path := filepath.Join(c.view.user.home, name); c.view.copyOf(path, false) == readSettings(path) {
			c.view.open(path)
		}
	}
	return []string{dir, c.home.shared}, nil
}

// opens reports whether the user lets commands write their own store.
func (m movedHome) opens(path string) bool {
	users := m.view.user.locate(path)
	return users != "" && withinAny(m.view.writable, pathpolicy.Resolve(users))
}

func (m movedHome) setenv(name, value string) {
	m.env = override(m.env, m.view.user.set(name, value))
}

func (m movedHome) placeStores() {
	for _, s := range stores() {
		users := m.view.user.locate(s.path)
		switch {
		case m.opens(s.path) && s.variable != "":
			m.setenv(s.variable, users)
		case m.opens(s.path), s.kind == installed:
			m.lend(users, s.path)
		case s.kind == sharedCache:
			m.setenv(s.variable, filepath.Join(m.home.shared, s.variable))
		case m.view.user.setting(s.variable) != "":
			m.setenv(s.variable, filepath.Join(m.root.Name(), s.path))
		}
	}
	for _, path := range []string{".cache/node/corepack/v1", ".local/share/uv/python", ".cache/huggingface/hub"} {
		m.lendEach(path, 1)
	}
}

// lendOpened lets "~/" lead to what the user has opened there.
func (m movedHome) lendOpened() {
	v := m.view
	if v.home == "" {
		return
	}
	for _, path := range slices.Concat(v.writable, v.opened) {
		if pathpolicy.Within(path, v.home) {
			path = v.home
		}
		// The folders that tools install and cache in stay the commands' own.
		for _, part := range without(path, []string{filepath.Join(v.home, ".local", "bin"), filepath.Join(v.home, ".cache", "pip")}) {
			if name, inHome := strings.CutPrefix(part, v.home+"/"); inHome {
				m.lend(part, name)
			}
		}
	}
}

// lendGo serves the user's modules as a registry would.
func (m movedHome) lendGo() {
	u := m.view.user
	if m.opens("go/pkg/mod") {
		return
	}
	// Without this, rm -r could not clear the cache.
	m.setenv("GOFLAGS", strings.TrimSpace(u.setting("GOFLAGS")+" -modcacherw"))
	if downloads := u.locate("go/pkg/mod/cache/download"); isFolder(downloads) && !m.policy.Sealed {
		const goDefault = "https://proxy.golang.org,direct"
		m.setenv("GOPROXY", "file://"+downloads+","+m.view.withoutCredentials(cmp.Or(u.setting("GOPROXY"), goDefault)))
	}
}

// lendNpm lends the user's packages until commands can download their own: npm cannot add to a lent cache.
func (m movedHome) lendNpm() {
	own := filepath.Join(m.home.shared, "npm_config_cache", "_cacache")
	if m.opens(".npm") || m.policy.Network || len(m.policy.Hosts) > 0 || isFolder(own) {
		return
	}
	m.setenv("npm_config_cache", filepath.Join(m.root.Name(), ".npm"))
	for _, path := range []string{".npm/_cacache/content-v2", ".npm/_cacache/index-v5"} {
		m.lend(m.view.user.locate(path), path)
	}
}

// letPnpmReinstall tells pnpm that nobody is there to ask before it replaces a node_modules
// that came from the user's store. With no network it could only remove, so it still stops.
func (m movedHome) letPnpmReinstall() {
	if m.policy.Network && m.hasFile("node_modules/.modules.yaml") {
		m.setenv("npm_config_ci", "true")
		// This is the default. Unless it is stated, the line above also freezes the lock file.
		m.setenv("npm_config_prefer_frozen_lockfile", "true")
	}
}

// lendPython puts the packages of the user's "pip install --user" behind the commands' own.
func (m movedHome) lendPython() {
	lib := m.view.user.locate(".local/lib")
	sites, _ := fs.Glob(os.DirFS(lib), "python*/site-packages")
	for _, site := range sites {
		if dir := filepath.Join(".local/lib", site); m.root.MkdirAll(dir, 0o700) == nil {
			m.put(filepath.Join(dir, "users.pth"), filepath.Join(lib, site)+"\n")
		}
	}
	if strings.Contains(m.policy.Env.Find("pip"), "/shims/") {
		// After each install, pyenv's pip would fail at writing its shims. This is a bash function.
		m.env = append(m.env, "BASH_FUNC_pyenv-rehash%%=() { :; }")
	}
}

// Linking every package takes time, which only a project of that language should pay.
func (m movedHome) hasFile(name string) bool {
	workspace := os.DirFS(m.policy.Roots[0])
	top, _ := fs.Glob(workspace, name)
	below, _ := fs.Glob(workspace, "*/"+name)
	return len(top)+len(below) > 0
}

func (m movedHome) lendRust() {
	if m.hasFile("Cargo.toml") {
		m.lendEach(".cargo/registry/cache", 2)
		m.lendEach(".cargo/registry/index", 5)
	}
}

func (m movedHome) lendJava() {
	if caches := m.view.user.locate(".gradle/caches"); isFolder(caches) && !m.opens(".gradle/caches") {
		m.setenv("GRADLE_RO_DEP_CACHE", caches)
	}
	if m.hasFile("pom.xml") {
		const anyDepth = 32
		m.lendEach(".m2/repository", anyDepth)
	}
}

// lendWrappers lends the versions of Gradle and Maven that their wrappers have downloaded.
func (m movedHome) lendWrappers() {
	m.lendEach(".gradle/wrapper/dists", 3)
	if m.hasFile("pom.xml") {
		m.lendEach(".m2/wrapper/dists", 2)
	}
}

func (m movedHome) lend(users, name string) {
	if _, err := os.Stat(users); err != nil {
		return
	}
	if err := m.root.Symlink(users, name); os.IsNotExist(err) && m.root.MkdirAll(filepath.Dir(name), 0o700) == nil {
		_ = m.root.Symlink(users, name)
	}
}

func (m movedHome) put(name, text string) {
	_ = m.root.Remove(name) // it may be a pipe, which would block
	_ = m.root.WriteFile(name, []byte(text), 0o600)
}

// lendEach links what lies at a depth below a folder, so that a tool can add more beside it.
func (m movedHome) lendEach(path string, depth int) {
	if m.opens(path) {
		return
	}
	var lendFrom func(users, name string, depth int)
	lendFrom = func(users, name string, depth int) {
		entries, _ := os.ReadDir(users)
		for _, entry := range entries {
			from := filepath.Join(users, entry.Name())
			to := filepath.Join(name, entry.Name())
			switch {
			case entry.IsDir() && depth > 1:
				lendFrom(from, to, depth-1)
			case !isBookkeeping(entry.Name()):
				m.lend(from, to)
			}
		}
	}
	lendFrom(m.view.user.locate(path), path, depth)
}

// isBookkeeping names the locks and records that a tool must make itself, since it writes them in place.
func isBookkeeping(name string) bool {
	return slices.Contains([]string{".lck", ".lock", ".locks", ".repositories", ".lastUpdated", ".properties"}, filepath.Ext(name)) ||
		name == "maven-metadata-local.xml" || name == ".temp"
}
