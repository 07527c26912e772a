package sandbox

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

func TestNoCutLeavesPartOfASecret(t *testing.T) {
	const key = "QWERTYUIOPASDFGHJKLZXCVBNM"
	saved := &spills{dir: t.TempDir()}
	rapid.Check(t, func(t *rapid.T) {
		near := func(size int) string { return strings.Repeat(".", size-rapid.IntRange(0, len(key)).Draw(t, "offset")) }
		text := near(headSize) + key + near(5*tailSize) + key[:9] + "\x1b[0m" + key[9:] + near(tailSize)
		c := newCapture(secret.NewMasker(nil, []string{key}), saved, forReading)
		for rest := text + key[:20]; rest != ""; {
			size := min(len(rest), rapid.IntRange(1000, 40_000).Draw(t, "write"))
			_, _ = c.Write([]byte(rest[:size]))
			rest = rest[size:]
		}
		c.finish(false)
		shown, _ := c.take()
		whole, _ := os.ReadFile(saved.names[len(saved.names)-1])
		shown = strings.Replace(shown, saved.dir, "", 1)
		if len(shown) > MaxOutput || strings.ContainsAny(shown+string(whole), "QWYZXV") || len(whole) < 5*tailSize {
			t.Fatalf("got %d and %d bytes: %s", len(shown), len(whole), strings.ReplaceAll(shown, ".", ""))
		}
	})
	if files, _ := os.ReadDir(saved.dir); len(files) > maxSpills {
		t.Errorf("%d copies are kept", len(files))
	}
}

func TestSeatbeltProfileHoldsNoPathAndOrdersItsRules(t *testing.T) {
	const work = `/home/.blitz/work") (allow default`
	paths, err := pathpolicy.New(pathpolicy.Config{Roots: []string{work}})
	if err != nil {
		t.Fatal(err)
	}
	shown := &view{writable: []string{work}, hidden: []string{work + "/.env", "/home/.blitz"}}
	args := seatbelt(Policy{Paths: paths}, &survey{writable: shown.writable}, shown, nil)
	profile := args[len(args)-2]
	if strings.Contains(profile, "allow default") || strings.Contains(profile, `"*:*"`) || strings.Count(profile, "(") != strings.Count(profile, ")") {
		t.Errorf("the profile is\n%s", profile)
	}
	if got, want := strings.Join(args[1:4], " "), "-DP1=/home/.blitz -DP2="+work+" -DP3="+work+"/.env"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func BenchmarkCapture(b *testing.B) {
	var data []byte
	for n := range 800 {
		data = fmt.Appendf(data, "ok  \texample.com/project/package%d\t0.012s\n", n)
	}
	c := newCapture(secret.NewMasker(nil, []string{"sk-0123456789abcdef"}), &spills{dir: b.TempDir()}, forReading)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		_, _ = c.Write(data)
	}
}
