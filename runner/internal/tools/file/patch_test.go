package file

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func patched(content, body string) (string, error) {
	sections, err := parsePatch("*** Begin Patch\n*** Update File: f\n" + body + "*** End Patch\n")
	if err != nil {
		return "", err
	}
	return edited(content, func(view string) ([]edit, error) { return placeHunks(view, sections[0].hunks) })
}

func TestHunksLandWhereTheyAreMeant(t *testing.T) {
	const twins = "class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n"
	for name, c := range map[string]struct{ file, body, want string }{
		"nested anchors":       {twins, "@@ class B:\n@@   def f():\n-    x\n+    y\n", "class A:\n  def f():\n    x\nclass B:\n  def f():\n    y\n"},
		"context as a hunk":    {twins, "@@\n class B:\n@@\n-    x\n+    y\n", "class A:\n  def f():\n    x\nclass B:\n  def f():\n    y\n"},
		"both twins":           {twins, "@@\n-    x\n+    y\n@@\n-    x\n+    z\n", "class A:\n  def f():\n    y\nclass B:\n  def f():\n    z\n"},
		"end of file":          {"x\ny\nx\n", "-x\n+z\n*** End of File\n", "x\ny\nz\n"},
		"anchor as context":    {"f\nx\n", "@@ f\n f\n-x\n+y\n", "f\ny\n"},
		"anchor twice":         {"def f\na\nb\nc\ndef foo\n", "@@ def f\n-a\n+A\n@@ def f\n-c\n+C\n", "def f\nA\nb\nC\ndef foo\n"},
		"insert after anchor":  {"a\nb\n", "@@ a\n+x\n", "a\nx\nb\n"},
		"append":               {"a", "@@\n+b\n", "a\nb"},
		"fill an empty file":   {"", "+a\n", "a\n"},
		"numbered header":      {"a\nb\n", "@@ -7,2 +7,2 @@\n a\n-b\n+c\n\\ No newline at end of file\n", "a\nc\n"},
		"context lost a space": {"a\n\nb\n", " a\n\n-b\n+c\n\n", "a\n\nc\n"},
		"other indentation":    {"f {\r\n\ta\r\n}\r\n", " f {\n-    a\n+    b {\n+        c\n+    }\n }\n", "f {\r\n\tb {\r\n\t\tc\r\n\t}\r\n}\r\n"},
		"markers as content":   {"*** End Patch\n@@\n", " *** End Patch\n-@@\n+*** Add File: x\n", "*** End Patch\n*** Add File: x\n"},
	} {
		if got, err := patched(c.file, c.body); got != c.want {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
	}
}

func TestBadPatchSaysWhatIsWrong(t *testing.T) {
	for body, want := range map[string]string{
		"-x\n+y\n":                      "hunk 1 matches 2 places",
		"@@\n-last\n+y\n@@\n-first\n":   "hunk 2 is at line 1",
		"@@ nowhere\n-x\n":              "the line after @@ of hunk 1 was not found",
		"-firsd\n":                      "the nearest text is:\n1\tfirst",
		"x\n":                           `line 3 of the patch, "x": each line of a hunk starts with`,
		"":                              "has no changes",
		"-first\n*** Add File: g\nno\n": "starts with +",
		"-first\n*** Rename File: g\n":  `expected "*** Add File:"`,
	} {
		if _, err := patched("first\nx\nx\nlast\n", body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", body, err, want)
		}
	}
	if _, err := parsePatch("*** Begin Patch\n*** Add File: a\n+half"); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("got %v", err)
	}
}

func TestPatchOfAnyChangeReproducesIt(t *testing.T) {
	awkward := rapid.SampledFrom([]string{"", " ", "\t", "@@ ", "+", "-", "*** End Patch", "*** Delete File: "})
	rapid.Check(t, func(t *rapid.T) {
		var before, after, body strings.Builder
		for i, op := range rapid.SliceOfN(rapid.SampledFrom([]string{" ", "-", "+", "gap"}), 0, 20).Draw(t, "ops") {
			line := fmt.Sprintf("%s%d\n", awkward.Draw(t, "start"), i)
			if op == "gap" || i == 0 {
				context := fmt.Sprintf("unseen %d\ncontext %d\n", i, i)
				before.WriteString(context)
				after.WriteString(context)
				fmt.Fprintf(&body, "@@\n context %d\n", i)
				continue
			}
			body.WriteString(op + line)
			if op != "+" {
				before.WriteString(line)
			}
			if op != "-" {
				after.WriteString(line)
			}
		}
		if body.Len() == 0 {
			return
		}
		endings := func(label string) *strings.Replacer {
			return strings.NewReplacer("\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, label))
		}
		inFile := endings("file")
		got, err := patched(inFile.Replace(before.String()), endings("patch").Replace(body.String()))
		if want := inFile.Replace(after.String()); got != want {
			t.Fatalf("got %q (%v), want %q", got, err, want)
		}
	})
}

func FuzzPatch(f *testing.F) {
	f.Add("a\n\tb", "@@ a\n-  b\n+  c\n@@\n+d\n*** End of File\n")
	f.Add("a\r\n", "*** Move to: g\n a\n\n*** Add File: h\n+x\n*** Delete File: i\n")
	f.Fuzz(func(t *testing.T, content, body string) {
		body = validUTF8(body)
		got, err := patched(content, body)
		if err != nil || strings.ContainsAny(content+body, "\r"+bom) || content != validUTF8(content) {
			return
		}
		for _, word := range strings.Fields(got) {
			if !strings.Contains(content, word) && !strings.Contains(body, word) {
				t.Errorf("%q in %q comes from neither the file nor the patch", word, got)
			}
		}
	})
}
