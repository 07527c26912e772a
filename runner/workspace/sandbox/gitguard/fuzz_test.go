package gitguard

import (
	"strings"
	"testing"
)

func FuzzConfig(f *testing.F) {
	f.Add("\ufeff[core]\r\n\tbare = false\n[remote \"a\"] url = x\n\turl = b\\\n c\n; note\n[")
	f.Fuzz(func(t *testing.T, text string) {
		lines := parse(text)
		if join(lines) != strings.TrimPrefix(text, "\ufeff") || len(changeOf(lines).harmful(lines)) > 0 {
			t.Errorf("the file does not come back as it was: %+v", lines)
		}
	})
}
