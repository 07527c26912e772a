package prompts

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/ext"
)

// What no placeholder takes is kept, and an argument is never expanded again.
func FuzzExpand(f *testing.F) {
	f.Add("$2 then $1, $10, $2.50", `a "b c" 'd $1`, false)
	f.Add("$ARGUMENTS[1] $ARGUMENTS", "$ARGUMENTS\nb", true)
	f.Add("Fix $2.", "first second third", false)
	f.Fuzz(func(t *testing.T, body, args string, skill bool) {
		args = strings.TrimSpace(args)
		got, err := (&Prompt{body: body, Skill: skill}).Expand(args)
		if err != nil {
			t.Skip(err)
		}
		if !strings.Contains(body, "$") && !strings.HasPrefix(got, body) {
			t.Errorf("the body %q became %q", body, got)
		}
		words, rests := ext.CutWords(args)
		for _, part := range append(words, rests[len(words)]) {
			if !strings.Contains(got, part) {
				t.Errorf("%q is not in %q", part, got)
			}
		}
		if whole, _ := (&Prompt{body: "$ARGUMENTS"}).Expand(args); whole != args {
			t.Errorf("%q became %q", args, whole)
		}
	})
}
