package instructions

import (
	"strings"
	"testing"
)

// An import is one that its line holds, and code imports nothing.
func FuzzImports(f *testing.F) {
	f.Add("@docs\\a.md\nSee (@b.md), not `@c.md` or d@e.test.\n~~~\n@f.md\n~~~\n")
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.Split(strings.ReplaceAll(text, `\`, "/"), "\n")
		mentions, _ := scan(text)
		for _, m := range mentions {
			if m.path == "" || !strings.Contains(lines[m.line-1], "@"+strings.ReplaceAll(m.path, `\`, "/")) {
				t.Errorf("%+v is not in %q", m, lines[m.line-1])
			}
		}
		fence := strings.Repeat("`", len(text)+3)
		if mentions, _ := scan(fence + "\n" + text + "\n" + fence); len(mentions) > 0 {
			t.Errorf("code imports %+v", mentions)
		}
	})
}
