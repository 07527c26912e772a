package pathpolicy_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

const privateKey = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"

// machine makes files below a new folder. Content "-> target" makes a link.
func machine(t *testing.T, files map[string]string) string {
	t.Helper()
	top := pathpolicy.Resolve(t.TempDir())
	for name, content := range files {
		name = filepath.Join(top, name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
			err = os.Symlink(target, name)
		} else if err == nil {
			err = os.WriteFile(name, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return top
}

func policy(t testing.TB, top, workspace string, config pathpolicy.Config) *pathpolicy.Policy {
	t.Helper()
	config.Home = top + "/home"
	config.Roots = []string{filepath.Join(top, workspace)}
	if config.BlitzHome == "" {
		config.BlitzHome = top + "/home/.blitz"
	}
	p, err := pathpolicy.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func wantBlocked(t *testing.T, p *pathpolicy.Policy, top string, want bool, names string) {
	t.Helper()
	for name := range strings.FieldsSeq(names) {
		if pattern, got := p.Blocked(filepath.Join(top, name)); got != want || got == (pattern == "") {
			t.Errorf("Blocked(%s) = %q, %v; want %v", name, pattern, got, want)
		}
	}
}

func wantOutside(t *testing.T, p *pathpolicy.Policy, top, names string) {
	t.Helper()
	var got []string
	for _, name := range p.Outside() {
		if rel, ok := strings.CutPrefix(name, top+"/"); ok {
			got = append(got, rel)
		}
	}
	if want := strings.Fields(names); !slices.Equal(got, want) {
		t.Errorf("Outside() = %q, want %q", got, want)
	}
}

func TestSecretsAreBlockedAndTheirLookalikesAreNot(t *testing.T) {
	top := machine(t, map[string]string{
		"w/tls/server.pem": privateKey, "w/tls/server.key": privateKey, "w/tls/ca.pem": "-----BEGIN CERTIFICATE-----\n", "w/talk.key": "PK",
		"w/.env.local": "-> conf/dev.txt", "w/conf/dev.txt": "", "w/.env.development": "-> .env.example", "w/.env.example": "",
		"w/py/.env/bin/python": "", "w/node_modules/x/test.pem": privateKey,
		"w/.npmrc": "save-exact=true\n//r.example/:_authToken=${NPM_TOKEN}\n", "w/a/.npmrc": "//r.example/:_authToken=abcdef\n",
		"w/.git/config":   "[remote \"origin\"]\n\turl = https://me@forge.example/a/password.git\n[branch \"fix-token\"]\n",
		"w/a/.git/config": "[http \"https://forge.example/\"]\n\textraheader = AUTHORIZATION: basic eDp5\n",
		"w/b/.git/config": "[remote \"origin\"]\n\turl = https://ci:pa$$word@forge.example/a.git\n",
	})
	p := policy(t, top, "w", pathpolicy.Config{})
	wantBlocked(t, p, top, true, `w/.env w/a/b/.env.local w/.env.production w/id_ed25519 w/tls/server.pem w/tls/server.key w/a.p12
		w/conf/dev.txt w/a/.npmrc w/a/.git/config w/b/.git/config home/.ssh home/.ssh/config home/.aws/credentials home/.config/gh/hosts.yml
		home/.docker/config.json home/.blitz/sessions/x other/.env`)
	wantBlocked(t, p, top, false, `w w/.env.example w/.env.local.sample w/.environment w/env w/id_ed25519.pub w/tls/ca.pem w/talk.key w/new.pem
		w/py/.env w/py/.env/bin/python w/node_modules/x/test.pem w/.npmrc w/.git/config home home/.sshd home/.config/nvim`)
}

func TestAnEnvironmentFileIsBlockedIfItSpellsOutACredential(t *testing.T) {
	top := machine(t, map[string]string{
		"w/.envrc": "use flake\nexport GITHUB_TOKEN=abc\n", "w/prod.env": "\ufeffPORT=1\r\nDB_PASSWORD='hunter2'\r\n", "w/.env-ci": "DB=postgres://me:pw@db/x",
		"w/.envrc.local": "export STRIPE=rk_test_a1B2c3D4e5F6g7H8i9J0k1L2", "w/.dev.vars": "API_KEY=abc",
		"w/a/.envrc":    "layout python\nPATH_add bin\nexport API_TOKEN=$(pass show api)\nexport GOOGLE_APPLICATION_CREDENTIALS=\"$PWD/k.json\"\n",
		"w/build.env":   "COMMIT=0123456789abcdef0123456789abcdef01234567\nDB_PASSWORD=postgres\nUSE_AUTH=true\nAPI_KEY=\nTOKEN_FILE=/run/t\nDB=postgres://me:${PW}@db/x\n",
		"w/example.env": "API_KEY=abc", "w/.envrc.sample": "API_KEY=abc", "w/.env-example": "API_KEY=abc", "w/py.env/bin/python": "", "w/.env3/pyvenv.cfg": "",
	})
	p := policy(t, top, "w", pathpolicy.Config{})
	wantBlocked(t, p, top, true, "w/.envrc w/prod.env w/.env-ci w/.envrc.local w/.dev.vars")
	wantBlocked(t, p, top, false, "w/a/.envrc w/build.env w/example.env w/.envrc.sample w/.env-example w/py.env w/py.env/bin/python w/.env3 w/new.env")
}

func TestUsersPatterns(t *testing.T) {
	top := machine(t, nil)
	p := policy(t, top, "secrets/w[1]", pathpolicy.Config{Blocked: []string{"secrets/", "*.tfstate", "conf/*.yml", "./top", "~/notes/**", top + "/vault"}})
	wantBlocked(t, p, top+"/secrets/w[1]", true, "secrets a/secrets/b a/x.tfstate conf/a.yml top top/a ../../home/notes/a ../../vault/a")
	wantBlocked(t, p, top+"/secrets/w[1]", false, ". main.go a/conf/a.yml conf/a/b.yml a/top secrets.go")
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{"", " ", "a[", "{a,b", "!a", "$HOME/a", "~me/a"} {
		if _, err := pathpolicy.New(pathpolicy.Config{Home: "/h", Roots: []string{"/w"}, Blocked: []string{pattern}}); err == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
}

func TestExposeOpensOnlyWhatItNames(t *testing.T) {
	top := machine(t, map[string]string{"home/.ssh/known_hosts": "", "home/.ssh/config": "", "home/.blitz/.env.toml": "", "home/.blitz/notes": "",
		"w/.env": "-> ../home/.ssh/config"})
	p := policy(t, top, "w", pathpolicy.Config{Exposed: []string{".env", "~/.ssh/known_hosts", "~/.blitz"}})
	wantBlocked(t, p, top, false, "w/.env home/.ssh/known_hosts home/.blitz/notes")
	wantBlocked(t, p, top, true, "w/a/.env w/.env.local home/.ssh/config home/.blitz/.env.toml")
	wantOutside(t, p, top, "home/.blitz/.env.toml home/.ssh/config")
}

func TestWorkspaceInsideABlockedFolderIsUsable(t *testing.T) {
	top := machine(t, map[string]string{"home/.blitz/trees/a/main.go": "", "home/.blitz/trees/b/main.go": "", "home/.blitz/trust.json": "", "home/.blitz/trees/up": "-> .."})
	p := policy(t, top, "home/.blitz/trees/a", pathpolicy.Config{})
	wantBlocked(t, p, top+"/home/.blitz", false, "trees/a trees/a/main.go")
	wantBlocked(t, p, top+"/home/.blitz", true, "trees/a/.env trees/b/main.go trust.json")
	wantOutside(t, p, top, "home/.blitz/trees/b home/.blitz/trust.json")
	if p.Protected(top + "/home/.blitz/trees/a/main.go") {
		t.Error("an ordinary file of the workspace is protected")
	}
}

func TestBlockedFoldersInsideTheWorkspaceStayBlocked(t *testing.T) {
	top := machine(t, map[string]string{"home/.ssh/config": "", "home/state/trust.json": ""})
	p := policy(t, top, "home", pathpolicy.Config{BlitzHome: top + "/home/state"})
	wantBlocked(t, p, top, true, "home/.ssh/config home/state home/state/trust.json")
	wantBlocked(t, p, top, false, "home home/main.go")
	wantOutside(t, p, top, "")
}

func TestOutsideFollowsLinksAndLooksAboveTheWorkspace(t *testing.T) {
	top := machine(t, map[string]string{
		"home/.ssh": "-> ../dotfiles/ssh", "dotfiles/ssh/config": "", "home/.npmrc": "registry=https://mirror.example\n",
		"home/.m2/settings.xml": "<password>abc</password>", "repo/.env": "", "repo/app/.env": "",
	})
	p := policy(t, top, "repo/app", pathpolicy.Config{})
	wantBlocked(t, p, top, true, "dotfiles/ssh/config")
	wantOutside(t, p, top, "dotfiles/ssh home/.m2/settings.xml repo/.env")
}

func TestProtected(t *testing.T) {
	top := machine(t, map[string]string{"w/.claude": "-> tools/claude", "w/tools/claude/settings.json": "", "w/.blitz/settings.toml": "-> ../conf.toml"})
	p := policy(t, top, "w", pathpolicy.Config{Protected: []string{"scripts/check.sh"}})
	for want, names := range map[bool]string{
		true:  "conf.toml .git .git/hooks/pre-commit .git/config sub/.git/config .blitz/settings.toml .agents/a.md .mcp.json .husky/pre-push tools/claude/settings.json scripts/check.sh",
		false: "main.go .gitignore .github/x.yml scripts/build.sh a.claude",
	} {
		for name := range strings.FieldsSeq(names) {
			if p.Protected(filepath.Join(top, "w", name)) != want {
				t.Errorf("Protected(%s) is not %v", name, want)
			}
		}
	}
}

func TestResolveSeesWhereAWriteWouldLand(t *testing.T) {
	top := machine(t, map[string]string{"a/b/f": "", "deep": "-> a/b", "dangling": "-> deep/new", "loop": "-> loop"})
	for name, want := range map[string]string{"deep/x/y": "a/b/x/y", "deep/../new": "a/new", "dangling": "a/b/new", "loop": "loop", "none/": "none"} {
		if got := pathpolicy.Resolve(top + "/" + name); got != top+"/"+want {
			t.Errorf("Resolve(%s) = %s, want %s", name, got, want)
		}
	}
}

func TestAnEscapedNameMatchesOnlyItself(t *testing.T) {
	names := rapid.StringMatching(`[ab*?\[\]{},\\]{1,5}`)
	rapid.Check(t, func(t *rapid.T) {
		name := names.Draw(t, "name")
		other := names.Draw(t, "other")
		pattern := pathpolicy.Compile("./"+pathpolicy.Escape(name), "", "/w")
		if !pattern.Match("/w/"+name) || pattern.Match("/w/"+other) != (name == other) {
			t.Fatal("wrong match")
		}
	})
}

func BenchmarkBlocked(b *testing.B) {
	p := policy(b, "/top", "w", pathpolicy.Config{})
	names := make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprintf("/top/w/src/pkg%d/internal/file%d.go", i/20, i)
	}
	for i := 0; b.Loop(); i++ {
		p.Blocked(names[i%len(names)])
	}
}

func BenchmarkFirstUse(b *testing.B) {
	top := b.TempDir()
	for _, dir := range []string{"/home/.config", "/w/.git"} {
		if err := os.MkdirAll(top+dir, 0o755); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		policy(b, top, "w", pathpolicy.Config{}).Blocked(top + "/w/main.go")
	}
}

func TestMain(m *testing.M) {
	flag.Set("rapid.seed", "1") // the command line may still choose another
	os.Exit(m.Run())
}
