package report

import (
	"slices"
	"strings"
	"testing"
)

// Whatever a new file holds, even another diff, its page has each of its lines once and in order.
func FuzzDiff(f *testing.F) {
	f.Add("one\n++ b/other\n@@ -1 +1 @@\ndiff --git a/x b/x\nFile x\n")
	f.Fuzz(func(t *testing.T, content string) {
		lines := strings.Split(content, "\n")
		var d diff
		d.parse("diff --git a/a b.txt b/a b.txt\nnew file mode 100644\n--- /dev/null\n+++ b/a b.txt\n@@ -0,0 +1 @@\n+" + strings.Join(lines, "\n+") + "\n")
		if len(d.Files) != 1 || d.Files[0].Name != "a b.txt" || d.Added != len(lines) || d.Removed != 0 {
			t.Fatalf("%d lines became %+v", len(lines), d)
		}
		for i, line := range d.Files[0].Lines[1:] {
			if line.New != i+1 || line.Text != strings.TrimRight("+"+lines[i], "\r") {
				t.Fatalf("line %d is %+v", i+1, line)
			}
		}
	})
}

func TestAChangeThatShowsInNoLineIsNamed(t *testing.T) {
	var d diff
	d.parse(`diff --git "a/q\042t" "b/q\042t"` + "\nold mode 100755\nnew mode 100644\n@@ -1 +1 @@\n-x\r\n+x\n")
	want := []string{"old mode 100755", "new mode 100644", "line endings differ"}
	if file := d.Files[0]; file.Name != `q"t` || !slices.Equal(file.Remarks, want) {
		t.Errorf("%q has the remarks %q", file.Name, file.Remarks)
	}
}
