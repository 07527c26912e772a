//go:build unix

package pathpolicy_test

import (
	"path/filepath"
	"testing"
	"unicode/utf8"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// A pattern covers all below what it matches, and an escaped path matches itself.
func FuzzPattern(f *testing.F) {
	f.Add("src/**/{a,b}?.[ch]", "w/src/x/a1.c")
	f.Add("*.pem", "w/[a]/{b}/*.pem")
	f.Fuzz(func(t *testing.T, text, name string) {
		abs := filepath.Join("/", name)
		if own := pathpolicy.Escape(abs); utf8.ValidString(abs) && (pathpolicy.CheckPattern(own) != nil || !pathpolicy.Compile(own, "/h", "/w").Match(abs)) {
			t.Errorf("%q does not match %q", own, abs)
		}
		if pathpolicy.CheckPattern(text) != nil || abs == "/" || abs == "/w" {
			return
		}
		if p := pathpolicy.Compile(text, "/h", "/w"); p.Match(abs) && !p.Match(filepath.Join(abs, "below")) {
			t.Errorf("%q matches %q, and not what is in it", text, abs)
		}
	})
}
