package tomldoc

import (
	"testing"
)

func FuzzSet(f *testing.F) {
	f.Add("# note\nmodel = 'a'\n[limits]\nmax_turns = 3 # few\n[[hooks.stop]]\nargs = [\n 'a', \"b\",\n]\n")
	f.Add("\ufefflimits = {max_turns = 1}\r\n\"a.b\".c = \"\"\"\n[x]\"\"\"")
	f.Fuzz(func(t *testing.T, text string) {
		before, err := Parse([]byte(text))
		if err != nil {
			return
		}
		before.Line([]string{"limits", "max_turns"})
		before.ItemLines([]string{"hooks", "stop"})
		if before.Tree["fresh"] != nil {
			return
		}
		edited := before.Set([]string{"fresh", "key"}, "7")
		after, err := Parse(edited)
		if err != nil || !after.Has([]string{"fresh", "key"}) || len(after.Tree) != len(before.Tree)+1 {
			t.Errorf("the edit gave %q: %v", edited, err)
		}
	})
}
