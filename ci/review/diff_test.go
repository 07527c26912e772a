package review

import (
	"fmt"
	"strings"
	"testing"
)

const sample = `diff --git a/old name.go b/new name.go
similarity index 80%
rename from old name.go
rename to new name.go
--- a/old name.go
+++ b/new name.go
@@ -1,3 +1,4 @@ func a() {
 one
-two
+2
+2.5
 three
@@ -20 +21 @@
--- a comment
\ No newline at end of file
+last
diff --git "a/caf\303\251 b/x" "b/caf\303\251 b/x"
new file mode 100644
--- /dev/null
+++ "b/caf\303\251 b/x"
@@ -0,0 +1 @@
+diff --git a/no b/no
diff --git a/logo.png b/logo.png
Binary files a/logo.png and b/logo.png differ
`

func TestFindingsArePlacedOnTheLinesOfTheDiff(t *testing.T) {
	diff := ParseDiff(sample)
	if len(diff) != 3 || diff[0].OldPath != "old name.go" || diff[2].Path != "logo.png" {
		t.Fatalf("files: %q", diff)
	}
	for _, c := range []struct {
		finding     Finding
		first, last Line
		whole       bool
	}{
		{Finding{Path: "new name.go", Line: 2}, Line{0, 2, "2"}, Line{0, 2, "2"}, true},
		{Finding{Path: "new name.go", StartLine: 1, Line: 4}, Line{1, 1, "one"}, Line{3, 4, "three"}, true},
		{Finding{Path: "old name.go", Line: 20, Removed: true}, Line{20, 0, "-- a comment"}, Line{20, 0, "-- a comment"}, true},
		{Finding{Path: "new name.go", StartLine: 3, Line: 21}, Line{0, 21, "last"}, Line{0, 21, "last"}, false},
		{Finding{Path: "café b/x", Line: 1}, Line{0, 1, "diff --git a/no b/no"}, Line{0, 1, "diff --git a/no b/no"}, true},
	} {
		if p := diff.Locate(c.finding); p == nil || p.First != c.first || p.Last != c.last || p.Whole != c.whole {
			t.Errorf("%+v is at %+v", c.finding, p)
		}
	}
	for _, f := range []Finding{{Path: "new name.go", Line: 5}, {Path: "new name.go"}, {Path: "logo.png", Line: 1}, {Path: "no", Line: 1}} {
		if p := diff.Locate(f); p != nil {
			t.Errorf("%+v is outside the diff, but was put at %+v", f, p)
		}
	}
}

func TestAFingerprintOutlastsRewordingAndMovedLines(t *testing.T) {
	before := ParseDiff(sample)
	after := ParseDiff(strings.Replace(sample, "+1,4", "+11,4", 1))
	fingerprint := func(d Diff, f Finding) string { return f.Fingerprint(d.Locate(f)) }
	first := fingerprint(before, Finding{Path: "new name.go", Line: 2, Title: "Wrong"})
	if again := fingerprint(after, Finding{Path: "new name.go", Line: 12, Title: "Not right"}); again != first {
		t.Errorf("%s became %s", first, again)
	}
	if other := fingerprint(before, Finding{Path: "new name.go", Line: 21, Title: "Wrong"}); other == first {
		t.Error("findings on different code share a fingerprint")
	}
}

func TestWhatDoesNotFitIsNamedAndCanBeRead(t *testing.T) {
	diff := ParseDiff(sample)
	reading := diff.Read(260)
	text := reading.Text
	omitted := reading.Omitted
	if omitted != 2 || !strings.Contains(text, "2 of 3 files") || !strings.Contains(text, "new name.go\n") {
		t.Fatalf("%d omitted:\n%s", omitted, text)
	}
	action, err := reading.Tool().Plan([]byte(`{"path":"new name.go"}`))
	if err != nil {
		t.Fatal(err)
	}
	if result, err := action.Run(t.Context()); err != nil || !strings.Contains(result.Output, " 1 one\n-2 two\n+2 2\n+3 2.5\n 4 three\n") {
		t.Errorf("read_diff: %v\n%s", err, result.Output)
	}
}

func TestPagesOfALongDiffAddUpToAllOfIt(t *testing.T) {
	const lines = 20_000
	diff := ParseDiff("diff --git a/a b/a\n@@ -0,0 +1,20000 @@\n" + strings.Repeat("+text\n", lines))
	var read strings.Builder
	for more := true; more; {
		action, err := diff.Read(0).Tool().Plan(fmt.Appendf(nil, `{"path":"a","offset":%d}`, read.Len()))
		if err != nil {
			t.Fatal(err)
		}
		result, _ := action.Run(t.Context())
		var page string
		page, _, more = strings.Cut(result.Output, "\n[go on with offset")
		read.WriteString(page)
	}
	if text := read.String(); strings.Count(text, " text\n") != lines || !strings.HasSuffix(text, "+20000 text\n") {
		t.Errorf("%d bytes were read, which end in %q", len(text), text[len(text)-40:])
	}
}
