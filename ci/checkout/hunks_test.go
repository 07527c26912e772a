package checkout

import (
	"strconv"
	"strings"
	"testing"
)

// No content of a file, however much it looks like a diff, hides a line from the search for secrets.
func FuzzHunks(f *testing.F) {
	f.Add("a\tb", "++ b/other\n@@ -1 +1 @@\ndiff --git a/x b/x\n\n")
	f.Fuzz(func(t *testing.T, path, content string) {
		content += "\n"
		file := "diff --git a/x b/x\n--- /dev/null\n+++ " + strconv.Quote("b/"+path) + "\n@@ -0,0 +1 @@\n"
		for line := range strings.Lines(content) {
			file += "+" + line
		}
		all := parseHunks(file + file)
		if len(all) != 2 {
			t.Fatalf("there are %d files", len(all))
		}
		for _, hunks := range all {
			if hunks.Path != path || strings.TrimRight(hunks.Added, "\n") != strings.TrimRight(content, "\n") {
				t.Errorf("got %+v", hunks)
			}
		}
	})
}
