package textout_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
)

// Text drives neither a terminal nor a CI runner.
func FuzzInert(f *testing.F) {
	f.Add("\x1b[2J\r ::error::a\n##[group]b ###vso[c] \u202e\x9b")
	f.Fuzz(func(t *testing.T, text string) {
		shown := textout.Defuse(textout.Inert(text))
		for _, mark := range []string{"\x1b", "\r", "\u009b", "\u202e", "##[", "##vso[", "##teamcity["} {
			if strings.Contains(shown, mark) {
				t.Errorf("%q holds %q", shown, mark)
			}
		}
		for line := range strings.Lines(shown) {
			if strings.HasPrefix(strings.TrimSpace(line), "::") {
				t.Errorf("%q is a command", line)
			}
		}
	})
}
