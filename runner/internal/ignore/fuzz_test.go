package ignore

import (
	"path"
	"strings"
	"testing"
)

func FuzzRule(f *testing.F) {
	f.Add("**/a*[[:alpha:]!-]?/**", "x/abcd/e")
	f.Add(`!\#[a-`, "#a")
	f.Add("plain", "a/plain")
	f.Fuzz(func(t *testing.T, line, name string) {
		r, ok := parseRule(line)
		if !ok {
			return
		}
		matched := r.matches(name, path.Base(name))
		if isPlain := strings.Trim(line, "abcdefghijklmnopqrstuvwxyz") == ""; isPlain && matched != (line == path.Base(name)) {
			t.Errorf("%q against %q gives %t", line, name, matched)
		}
	})
}
