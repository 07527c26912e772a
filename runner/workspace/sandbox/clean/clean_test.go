package clean_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/workspace/sandbox/clean"
)

func TestPlainTextIsTheSameHoweverItIsSplit(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"a", "é", "😀", "\xf0\x9f", "\xff", "\x00", "\x1b", "[", "]", "31m", "\a", "\r", "\n", "\u009b", "\x7f",
		"\b", "\x1b[2A", "\x1b[B", "\x1b[K", "\x1b[2K", "\x1b[J",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), ""))
		cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
		whole := clean.Plain{Redraw: rapid.Bool().Draw(t, "redraw")}
		split := whole
		want := whole.Write(text) + whole.Flush()
		got := split.Write(text[:cut]) + split.Write(text[cut:]) + split.Flush()
		if got != want || !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
			t.Fatalf("got %q, and unsplit %q", got, want)
		}
	})
}

func TestOnlyTheLastStateOfRedrawnTextIsKept(t *testing.T) {
	for written, want := range map[string]string{
		"10%\r20%\r100%\ndone\n":                      "100%\ndone\n",
		"a\r\nb\r\r\n":                                "a\nb\n",
		"ready\r":                                     "ready",
		"a long secret\rok\n":                         "ok\n",
		"wait |\b/\b-\bdone\n":                        "wait done\n",
		"kept\b\b\n":                                  "kept\n",
		"1%\x1b[2K\x1b[1G2%\n":                        "2%\n",
		"1%\r\x1b[K":                                  "",
		"\x1b[31m\x1b[Kred\x1b[m\x1b[K text\n":        "red text\n",
		"a 1\nb 1\n\x1b[2Aa 2\nb 2\nend\n":            "a 2\nb 2\nend\n",
		"a 1\nb 1\n\x1b[2A\x1b[2Ka 2\r\x1b[2Bend\n":   "a 2\nb 1\nend\n",
		"top\na\nb\n\x1b[2F\x1b[Jend\n":               "top\nend\n",
		"error: a\n\x1b[2J\x1b[Hafter the clearing\n": "error: a\nafter the clearing\n",
	} {
		p := clean.Plain{Redraw: true}
		if got := p.Write([]byte(written)) + p.Flush(); got != want {
			t.Errorf("%q gave %q, want %q", written, got, want)
		}
	}
}

func TestCountedRepeatsGiveBackTheText(t *testing.T) {
	line := rapid.SampledFrom([]string{"\n", "a\n", strings.Repeat("b", 90) + "\n", strings.Repeat("c", 60) + "\n", strings.Repeat("d", 1500) + "\n", "e"})
	rapid.Check(t, func(t *rapid.T) {
		var text string
		for _, block := range rapid.SliceOfN(rapid.SliceOfN(line, 1, 10), 0, 5).Draw(t, "blocks") {
			text += strings.Repeat(strings.Join(block, ""), rapid.IntRange(1, 20).Draw(t, "times"))
		}
		cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
		var r clean.Repeats
		counted := r.Write(text[:cut])
		if rapid.Bool().Draw(t, "read meanwhile") {
			counted += r.Flush()
		}
		counted += r.Write(text[cut:]) + r.Flush()

		var lines []string
		for line := range strings.Lines(counted) {
			var size, times int
			if _, err := fmt.Sscanf(strings.Replace(line, "The line ", "The 1 lines ", 1), "[The %d lines above came %d", &size, &times); err != nil {
				lines = append(lines, line)
			} else {
				lines = append(lines, slices.Repeat(lines[len(lines)-size:], times)...)
			}
		}
		if strings.Join(lines, "") != text {
			t.Fatalf("%q does not give back %q", counted, text)
		}
	})
}

func TestFailuresAreLiftedWithTheirDetails(t *testing.T) {
	failures := "--- FAIL: TestSum (0.00s)\n    sum_test.go:9: got 3\nsrc/a.c:1:2: error: no such type\nnot ok 7 - adds\n[ERROR] no symbol\n"
	others := "ok 8 - reports an error\ntest_ERROR_code PASSED\n@@ -1 +1 @@\n+ERROR = a-secret\n"
	log := "error: before\n" + failures + others + failures[:26]
	if got, more := clean.Failures(log, 1, len(log), 1000); got != failures || more != 0 {
		t.Errorf("got %q and %d more", got, more)
	}
	if got, more := clean.Failures(log, 1, len(log), 30); got != failures[:26] || more != 3 {
		t.Errorf("within 30 bytes, got %q and %d more", got, more)
	}
}
