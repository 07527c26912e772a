package file

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

// edited applies what find makes of a file's view.
func edited(content string, find func(view string) ([]edit, error)) (string, error) {
	t, err := decode([]byte(content), nil)
	if err != nil {
		return "", err
	}
	edits, err := find(t.view)
	if err != nil {
		return "", err
	}
	data, err := t.apply(edits)
	return string(data), err
}

func replaced(content, old, replacement string, all bool) (string, error) {
	return edited(content, func(view string) ([]edit, error) {
		edits, _, err := findEdits(view, old, replacement, all)
		return edits, err
	})
}

func TestEditTakesTheFilesIndentation(t *testing.T) {
	for name, c := range map[string]struct{ file, old, replacement, want string }{
		"spaces for tabs":     {"f {\n\tif a {\n\t\tb\n\t}\n}\n", "    if a {\n        b\n    }", "    if a {\n        for {\n            b\n        }\n    }", "f {\n\tif a {\n\t\tfor {\n\t\t\tb\n\t\t}\n\t}\n}\n"},
		"tabs for two spaces": {"a:\n  b:\n    c\n", "\tb:\n\t\tc\n", "\tb:\n\t\tc:\n\t\t\td\n", "a:\n  b:\n    c:\n      d\n"},
		"two spaces for four": {"def f():\n    if a:\n        b\n", "  if a:\n    b", "  if a:\n    if c:\n      b", "def f():\n    if a:\n        if c:\n            b\n"},
		"no outer indent":     {"class A:\n    def f():\n        b\n", "def f():\n    b", "def f():\n    c\n\ndef g():\n    d", "class A:\n    def f():\n        c\n\n    def g():\n        d\n"},
		"dedent":              {"f {\n\tif a {\n\t\tb\n\t}\n}\n", "        b\n", "        b\n    } else {\n        c\n", "f {\n\tif a {\n\t\tb\n\t} else {\n\t\tc\n\t}\n}\n"},
		"bare first line":     {"f {\n\ta\n\tb\n}\n", "a\n    b", "x\n    y\n    z", "f {\n\tx\n\ty\n\tz\n}\n"},
		"one shallow line":    {"if a:\n    if b:\n        c\n", "    c", "    c\n    d", "if a:\n    if b:\n        c\n        d\n"},
		"shallow removal":     {"if a:\n    b\n    c\n", "  b\n", "", "if a:\n    c\n"},
		"bare removal":        {"if a:\n    b\n    c\n", "b\n", "", "if a:\n    c\n"},
		"trailing spaces":     {"a  \nb\t\nc\n", "a\nb\nc", "a\nb\nd", "a  \nb\t\nd\n"},
		"alignment":           {"\t/*\n\t * a\n\t */\n", "    /*\n     * a\n", "    /*\n     * b\n     * c\n", "\t/*\n\t * b\n\t * c\n\t */\n"},
		"no last newline":     {"a\n\tb", "  b\n", "  c\n", "a\n\tc"},
		"exact wins":          {"\ta\n  a\n", "  a", "  b", "\ta\n  b\n"},
	} {
		if got, err := replaced(c.file, c.old, c.replacement, false); got != c.want {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
	}
}

func TestEditDoesNotGuessAtNesting(t *testing.T) {
	_, err := replaced("if a:\n    b\nc\n", "if a:\n    b\n    c", "if a:\n    b\n    d", false)
	if err == nil || !strings.Contains(err.Error(), "nested differently") || !strings.Contains(err.Error(), "3\tc\n") {
		t.Errorf("got %v", err)
	}
}

func TestAnyStyleOfIndentationTranslatesToAnyOther(t *testing.T) {
	units := rapid.SampledFrom([]string{"\t", "  ", "    "})
	rapid.Check(t, func(t *rapid.T) {
		// Code goes one level in or out at a time, and here begins with a nested line.
		block := func(name string) []int {
			levels := []int{0, 1}
			for _, step := range rapid.SliceOfN(rapid.IntRange(-1, 1), 0, 6).Draw(t, name) {
				levels = append(levels, max(0, levels[len(levels)-1]+step))
			}
			return levels
		}
		render := func(word string, levels []int, unit string, outer int) (s string) {
			for i, level := range levels {
				s += fmt.Sprintf("%s%s%d\n", strings.Repeat(unit, outer+level), word, i)
			}
			return s
		}
		before := block("before")
		after := block("after")
		theirs := units.Draw(t, "file")
		ours := units.Draw(t, "model")
		depth := rapid.IntRange(0, 3).Draw(t, "depth")
		seen := rapid.IntRange(0, 3).Draw(t, "seen")
		file := "top\n" + render("old", before, theirs, depth) + "end\n"
		old := render("old", before, ours, seen)
		if ours != theirs && strings.Contains(file, old) {
			t.Skip("by chance the quote is exact, so it shows no difference in style")
		}
		got, err := replaced(file, old, render("new", after, ours, seen), false)
		if want := "top\n" + render("new", after, theirs, depth) + "end\n"; got != want {
			t.Fatalf("got %q (%v), want %q", got, err, want)
		}
	})
}

func TestEditKeepsEveryOtherByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		mark := rapid.SampledFrom([]string{"", bom}).Draw(t, "mark")
		encode := func(s string) string { return s }
		words := []string{"a", "é", "日", "𝄞", " ", "\t", "a\ra"}
		switch order := rapid.IntRange(0, 3).Draw(t, "encoding"); order {
		case 0, 1:
			mark = bom
			encode = func(s string) string {
				s, _ = unicode.UTF16(order == 0, unicode.IgnoreBOM).NewEncoder().String(s)
				return s
			}
		case 2:
			words = append(words, "\xe9", "\xfc\xdf")
		}
		var lines []string
		for i := range rapid.IntRange(1, 8).Draw(t, "lines") {
			body := strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 4).Draw(t, "words"), "")
			lines = append(lines, fmt.Sprintf("<%s%d%s>%s", body, i, body, rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")))
		}
		at := rapid.IntRange(0, len(lines)-1).Draw(t, "edited")
		quoted := lines[rapid.IntRange(0, at).Draw(t, "from"):rapid.IntRange(at+1, len(lines)).Draw(t, "to")]
		old := validUTF8(plainEndings(strings.Join(quoted, "")))
		content := mark + strings.Join(lines, "")
		ending := lines[at][strings.Index(lines[at], ">")+1:]

		got, err := replaced(encode(content), old, strings.Replace(old, fmt.Sprint(at), "X\nY", 1), false)
		if want := encode(strings.Replace(content, fmt.Sprint(at), "X"+ending+"Y", 1)); got != want {
			t.Fatalf("got %q (%v), want %q", got, err, want)
		}
	})
}

func FuzzEdit(f *testing.F) {
	f.Add("a\r\n\tb\r\n", "  b\n", "  c\n    d\n", false)
	f.Add("\xff\xfea\x00\n\x00", "a", "é", true)
	f.Add("caf\xe9 a\n  b\n", "a\nb", "", false)
	f.Fuzz(func(t *testing.T, content, old, replacement string, all bool) {
		if !utf8.ValidString(old) || !utf8.ValidString(replacement) {
			t.Skip("arguments come from JSON")
		}
		got, err := replaced(content, old, replacement, all)
		if err != nil {
			return
		}
		// However an edit matches, it changes no word but those that it names.
		if plain := utf8.ValidString(content) && !strings.ContainsAny(content, "\r"+bom); plain && old != "" && !all {
			squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
			have := squeeze(content)
			from := squeeze(old)
			to := squeeze(replacement)
			var possible []string
			for i := 0; i+len(from) <= len(have); i++ {
				if strings.HasPrefix(have[i:], from) {
					possible = append(possible, have[:i]+to+have[i+len(from):])
				}
			}
			if !slices.Contains(possible, squeeze(got)) {
				t.Errorf("got %q", got)
			}
		}
	})
}
