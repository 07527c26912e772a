package review

import (
	"strings"
	"testing"
)

func FuzzDiff(f *testing.F) {
	f.Add("a/x b/y\nrename from x\nrename to \"y\\303\"\n@@ -1,2 +1 @@\n a\n-b\n\\ No newline\ndiff --git a/z b/z\n")
	f.Fuzz(func(t *testing.T, rest string) {
		var whole strings.Builder
		for _, file := range ParseDiff("diff --git " + rest) {
			Diff{file}.Locate(Finding{Path: file.Path, StartLine: 1, Line: 2})
			whole.WriteString(file.Patch)
		}
		if whole.String() != "diff --git "+rest {
			t.Errorf("the files add up to %q", &whole)
		}
	})
}
