package plugin

import (
	"path/filepath"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// An address is stored as text and read again for an update.
func FuzzAddress(f *testing.F) {
	for _, text := range []string{"https://u:p@host.test/kit.git#v1:a/b", "git+https://host.test/kit", "http://localhost:1/kit.zip?t=1", "file:///kit#:x", "../kit", "https://", "file:/a#b:c://d"} {
		f.Add(text)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseAddress(text, dir)
		if err != nil {
			return
		}
		again, err := parseAddress(a.String(), dir)
		if err != nil || again.String() != a.String() || again.isLocal() != a.isLocal() || again.isGit != a.isGit || again.ref != a.ref || again.folder != a.folder {
			t.Errorf("%q is stored as %q, which is %q, %v", text, a, again, err)
		}
	})
}

// A marketplace elsewhere leads only to what is fetched securely, and to names that can be folders.
func FuzzMarketplace(f *testing.F) {
	for _, source := range []string{"kits/a", "../a.zip", "https://host.test/a.git#v1:kit", "//host.test/a", "file:../../../kit"} {
		text := "name = 'm'\n[[plugins]]\nname = 'Kit'\nhash = 'sha256:" + strings.Repeat("a", 64) + "'\nsource = '" + source + "'\n"
		f.Add(text, true)
		f.Add(text, false)
	}
	f.Fuzz(func(t *testing.T, text string, inRepository bool) {
		from, _ := parseAddress(map[bool]string{true: "https://host.test/m.git#main:top", false: "https://host.test/x/marketplace.toml"}[inRepository], "")
		m, err := parseMarketplace([]byte(text), from)
		if err != nil {
			if !strings.HasPrefix(err.Error(), marketplaceFile+":") {
				t.Errorf("the error has no place: %v", err)
			}
			return
		}
		for _, offer := range m.Offers {
			if a := offer.from; a.isLocal() || checkSecure(a.url) != nil || !filepath.IsLocal(a.folder) || !filepath.IsLocal(offer.Name) {
				t.Errorf("%q is offered from %q", offer.Name, a)
			}
		}
	})
}

// Only quotes are added, and the command stays one that the shell can read.
func FuzzKeepWhole(f *testing.F) {
	f.Add(`${ROOT}/a "$ROOT" '${ROOT}/b' $(cat $ROOT/c) >$ROOT/d`)
	f.Add("cat <<E\n$ROOT\nE\necho `echo $ROOT`")
	f.Fuzz(func(t *testing.T, command string) {
		reads := func(text string) bool {
			_, err := syntax.NewParser().Parse(strings.NewReader(text), "")
			return err == nil
		}
		got := keepWhole(command, []string{"ROOT"})
		bare := strings.NewReplacer(`"`, "", "'", "").Replace
		if bare(got) != bare(command) || reads(got) != reads(command) {
			t.Errorf("%q became %q", command, got)
		}
	})
}

// The same holds for one of Claude Code.
func FuzzClaudeMarketplace(f *testing.F) {
	for _, source := range []string{`"./a"`, `"../a"`, `{"source":"github","repo":"a/b","ref":"v1"}`, `{"source":"url","url":"file:///a","path":"../b"}`} {
		f.Add(`{"name":"m","plugins":[{"name":"Kit","source":` + source + `}]}`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		from, _ := parseAddress("https://host.test/m.git#main:top", "")
		m, err := parseClaudeMarketplace([]byte(text), from)
		if err != nil {
			return
		}
		for _, offer := range m.Offers {
			a := offer.from
			if !filepath.IsLocal(offer.Name) || offer.unusable == nil && (a.isLocal() || checkSecure(a.url) != nil || !filepath.IsLocal(a.folder)) {
				t.Errorf("%q is offered from %q", offer.Name, a)
			}
		}
	})
}
