package pathpolicy

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAClueNeverRulesOutAMatch(t *testing.T) {
	pieces := []string{"a", "b", "ab", "/", "*", "**", "?", "[ab]", "[^a]", "{a,b/}", "{,ab}", `\a`, "\ufffd"}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5).Draw(t, "pattern"), "")
		pattern := Compile(text, "/h", "/w")
		plain := pattern
		plain.clue = ""
		for _, name := range []string{"a", "b", "ab", "ba", "bb", "a/a", "a/b", "b/ab", "ab/b/a", "\xff", "a\xff"} {
			if abs := "/w/" + name; pattern.Match(abs) != plain.Match(abs) {
				t.Fatalf("%q and %q: got %v", text, abs, pattern.Match(abs))
			}
		}
	})
}
