package sandbox

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// A store is a folder that tools keep in a home.
type store struct {
	// path is its usual place there, and variable, if any, names another.
	path, variable string
	kind           storeKind
}

type storeKind int

const (
	// A parent holds other stores, beside what commands must not see.
	parent storeKind = iota
	// An installed store has programs or downloads, which tools can use without writing.
	installed
	// A cache is of use only to a tool that can write it.
	cache
	// A sharedCache is one that many programs can write at once.
	sharedCache
)

// stores lists what shows through of the user's home, each parent before what is in it.
func stores() []store {
	list := []store{
		{".cache", "XDG_CACHE_HOME", parent},
		{".config", "XDG_CONFIG_HOME", parent},
		{".local/share", "XDG_DATA_HOME", parent},
		{".local/state", "XDG_STATE_HOME", parent},
		{".cargo", "CARGO_HOME", parent},
		{".gradle", "GRADLE_USER_HOME", parent},
		{".cache/huggingface", "HF_HOME", parent},
		{"go", "GOPATH", parent},

		{".cache/go-build", "GOCACHE", sharedCache},
		{"go/pkg/mod", "GOMODCACHE", sharedCache},
		{".cache/golangci-lint", "GOLANGCI_LINT_CACHE", sharedCache},
		{".cache/pip", "PIP_CACHE_DIR", sharedCache},
		{".cache/uv", "UV_CACHE_DIR", sharedCache},
		{".cache/ccache", "CCACHE_DIR", sharedCache},
		{".npm", "npm_config_cache", sharedCache},

		{".cache/yarn", "YARN_CACHE_FOLDER", cache},
		{".cache/pre-commit", "PRE_COMMIT_HOME", cache},
		{".cache/cargo-target", "CARGO_TARGET_DIR", cache},
		{".cache/node/corepack", "COREPACK_HOME", cache},
		{".cache/deno", "DENO_DIR", cache},
		{".local/share/pnpm", "PNPM_HOME", cache},
		{".local/share/uv/python", "UV_PYTHON_INSTALL_DIR", cache},
		{".local/share/uv/tools", "UV_TOOL_DIR", cache},
		{".local/share/pipx", "PIPX_HOME", cache},
		{".nuget/packages", "NUGET_PACKAGES", cache},
		{".bun", "BUN_INSTALL", cache},

		{".rustup", "RUSTUP_HOME", installed},
		{".pyenv", "PYENV_ROOT", installed},
		{".rbenv", "RBENV_ROOT", installed},
		{".nvm", "NVM_DIR", installed},
		{".volta", "VOLTA_HOME", installed},
		{".asdf", "ASDF_DATA_DIR", installed},
		{".sdkman", "SDKMAN_DIR", installed},
		{".local/share/mise", "MISE_DATA_DIR", installed},
		{".local/share/fnm", "FNM_DIR", installed},
		{".cache/ms-playwright", "PLAYWRIGHT_BROWSERS_PATH", installed},
		{".cache/puppeteer", "PUPPETEER_CACHE_DIR", installed},
		{".cache/Cypress", "CYPRESS_CACHE_FOLDER", installed},
	}
	for _, path := range []string{
		"go/pkg/sumdb", ".cargo/registry", ".cargo/git", ".m2/repository", ".m2/wrapper", ".gradle/caches", ".gradle/wrapper", ".gradle/jdks",
		".yarn/berry", ".cache/pnpm", ".cache/node-gyp", ".cache/pypoetry", ".cache/composer", ".cache/coursier", ".cache/sccache", ".cache/torch",
		".cache/huggingface/hub", ".ccache", ".ivy2/cache", ".conda/envs", ".conda/pkgs", ".local/lib", ".local/pipx", ".local/share/gem",
		".local/share/virtualenv", ".local/share/virtualenvs", ".gem/ruby",
	} {
		list = append(list, store{path: path, kind: cache})
	}
	for _, path := range []string{".rvm", ".nodenv", ".goenv", ".jenv", ".jdks", ".ghcup", ".opam", "sdk", "Library/Java", "Library/Caches/ms-playwright"} {
		list = append(list, store{path: path, kind: installed})
	}
	return list
}

// A user says where the user's own tools keep things.
type user struct {
	env env.List
	// home is "" if there is none.
	home string
	// goEnv is what "go env -w" has set.
	goEnv env.List
	// moved are the stores that lie elsewhere than usual, by their usual path.
	moved map[string]string
}

func newUser(environ env.List, writable []string) *user {
	u := &user{env: environ, moved: map[string]string{}}
	if home := filepath.Clean(environ.Home()); filepath.IsAbs(home) && home != "/" {
		u.home = home
	}
	config := cmp.Or(environ.Get("XDG_CONFIG_HOME"), u.locate(".config"))
	// What this file names is opened, so it must not be a command's to write.
	if file := cmp.Or(environ.Get("GOENV"), filepath.Join(config, "go", "env")); filepath.IsAbs(file) && !passesThrough(writable, file) {
		u.goEnv = strings.Split(readSettings(file), "\n")
	}
	for _, s := range stores() {
		dir, _, _ := strings.Cut(u.setting(s.variable), string(filepath.ListSeparator))
		if filepath.IsAbs(dir) && filepath.Clean(dir) != u.locate(s.path) {
			u.moved[s.path] = filepath.Clean(dir)
		}
	}
	return u
}

// setting reads a variable as its tool does: npm takes either case, and Go has a file too.
func (u *user) setting(name string) string {
	if name == "" {
		return ""
	}
	return cmp.Or(u.env.Get(name), u.env.Get(strings.ToUpper(name)), u.goEnv.Get(name))
}

// locate returns where the user has what usually lies at a path in the home, or "".
func (u *user) locate(path string) string {
	for dir := path; dir != "."; dir = filepath.Dir(dir) {
		if moved, ok := u.moved[dir]; ok {
			return moved + path[len(dir):]
		}
	}
	if u.home == "" {
		return ""
	}
	return filepath.Join(u.home, path)
}

// set returns the entries that give a variable a value, in each case that the user has it in.
func (u *user) set(name, value string) env.List {
	entries := env.List{name + "=" + value}
	if upper := strings.ToUpper(name); upper != name && u.env.Get(upper) != "" {
		entries = append(entries, upper+"="+value)
	}
	return entries
}
