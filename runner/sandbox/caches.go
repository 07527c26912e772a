package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/env"
	"github.com/blitz-runner/blitz/runner/stale"
)

// caches lays out a workspace's own build caches. What the user has downloaded
// is lent to them by links, through which commands can read but not write.
type caches struct {
	// root keeps links that earlier commands left from leading us elsewhere.
	root      *os.Root
	user      env.List
	variables env.List
	// mayWrite are the folders that the user has opened to commands.
	mayWrite []string
}

// cacheVariables points build tools at the cache folder. A cache that cannot
// be laid out only costs a tool its head start.
func cacheVariables(policy Policy, dir string) env.List {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	c := &caches{root: root, user: policy.Env, mayWrite: slices.Concat(policy.Writable, policy.Roots)}

	xdg := c.usersOwn("XDG_CACHE_HOME", ".cache")
	c.own("XDG_CACHE_HOME", "xdg", xdg)
	for _, store := range []string{"ms-playwright", "puppeteer", "Cypress", "node", "huggingface", "torch", "pypoetry", "deno", "coursier"} {
		c.lend(filepath.Join(xdg, store), filepath.Join("xdg", store))
	}
	for variable, name := range map[string]string{
		"GOCACHE": "go-build", "GOLANGCI_LINT_CACHE": "golangci-lint", "PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv",
		"YARN_CACHE_FOLDER": "yarn", "CCACHE_DIR": "ccache",
	} {
		c.own(variable, name, cmp.Or(c.user.Get(variable), filepath.Join(xdg, name)))
	}
	if target := c.user.Get("CARGO_TARGET_DIR"); target != "" {
		c.own("CARGO_TARGET_DIR", "cargo-target", target)
	}
	if gradle := c.usersOwn("GRADLE_USER_HOME", ".gradle"); c.own("GRADLE_USER_HOME", "gradle", gradle) {
		c.variables = append(c.variables, "GRADLE_RO_DEP_CACHE="+filepath.Join(gradle, "caches"))
		c.lendEach(filepath.Join(gradle, "wrapper", "dists"), filepath.Join("gradle", "wrapper", "dists"), 3)
	}
	npm := cmp.Or(c.user.Get("NPM_CONFIG_CACHE"), c.usersOwn("npm_config_cache", ".npm"))
	if policy.Network || len(policy.Hosts) > 0 {
		c.own("npm_config_cache", "npm", npm)
		c.forDownloads(policy.Roots[0])
	} else if c.own("npm_config_cache", "npm-offline", npm) {
		// With nothing to download, the other stores are read where they are.
		for _, part := range []string{"content-v2", "index-v5"} {
			c.lend(filepath.Join(npm, "_cacache", part), filepath.Join("npm-offline", "_cacache", part))
		}
	}
	return c.variables
}

// pruneCaches marks a workspace's caches as used, and removes the others' that
// have not been for a month.
func pruneCaches(used string) {
	now := time.Now()
	_ = os.Chtimes(used, now, now)
	stale.Remove(filepath.Dir(used), stale.Month, nil)
}

// forDownloads gives package managers stores that they can add to, and that
// start with the user's packages.
func (c *caches) forDownloads(workspace string) {
	gopath, _, _ := strings.Cut(c.usersOwn("GOPATH", "go"), string(filepath.ListSeparator))
	if modules := cmp.Or(c.user.Get("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod")); c.own("GOMODCACHE", "go-modules", modules) {
		c.variables = append(c.variables, "GOPROXY=file://"+filepath.Join(modules, "cache", "download")+","+c.goProxy(),
			// Without this, rm -r could not clear the cache.
			"GOFLAGS="+strings.TrimSpace(c.goSetting("GOFLAGS")+" -modcacherw"))
	}
	// Linking every crate takes time, which only a Rust project should pay.
	manifests, _ := fs.Glob(os.DirFS(workspace), "*/Cargo.toml")
	_, err := os.Stat(filepath.Join(workspace, "Cargo.toml"))
	if cargo := c.usersOwn("CARGO_HOME", ".cargo"); (err == nil || len(manifests) > 0) && c.own("CARGO_HOME", "cargo", cargo) {
		for _, name := range []string{"bin", "config", "config.toml"} {
			c.lend(filepath.Join(cargo, name), filepath.Join("cargo", name))
		}
		c.lendEach(filepath.Join(cargo, "registry", "cache"), "cargo/registry/cache", 2)
		c.lendEach(filepath.Join(cargo, "registry", "index"), "cargo/registry/index", 5)
	}
}

func (c *caches) goProxy() string {
	return cmp.Or(c.goSetting("GOPROXY"), "https://proxy.golang.org,direct")
}

// goSetting reads a setting as "go env" would.
func (c *caches) goSetting(name string) string {
	file, _ := os.ReadFile(cmp.Or(c.user.Get("GOENV"), filepath.Join(c.usersOwn("XDG_CONFIG_HOME", ".config"), "go", "env")))
	return cmp.Or(c.user.Get(name), env.List(strings.Split(string(file), "\n")).Get(name))
}

// usersOwn is the folder that a variable names, or its default in the home folder.
func (c *caches) usersOwn(variable, inHome string) string {
	return cmp.Or(c.user.Get(variable), filepath.Join(cmp.Or(c.user.Home(), "/"), inHome))
}

// own points a variable at a folder of ours, unless commands may write the user's.
func (c *caches) own(variable, name, users string) bool {
	if !filepath.IsAbs(users) || withinAny(c.mayWrite, users) {
		c.variables = append(c.variables, variable+"="+users)
		return false
	}
	c.variables = append(c.variables, variable+"="+filepath.Join(c.root.Name(), name))
	return true
}

func (c *caches) lend(users, name string) {
	if _, err := os.Stat(users); err == nil && c.root.Symlink(users, name) != nil {
		_ = c.root.MkdirAll(filepath.Dir(name), 0o700)
		_ = c.root.Symlink(users, name)
	}
}

// lendEach links what lies at a depth below a folder, so that a tool can add
// more beside it. Lock files are left for the tool to make.
func (c *caches) lendEach(users, name string, depth int) {
	entries, _ := os.ReadDir(users)
	for _, entry := range entries {
		from, to := filepath.Join(users, entry.Name()), filepath.Join(name, entry.Name())
		if entry.IsDir() && depth > 1 {
			c.lendEach(from, to, depth-1)
		} else if filepath.Ext(to) != ".lck" {
			c.lend(from, to)
		}
	}
}
