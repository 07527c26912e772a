package terminal

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestKeysAreTheSameHoweverTheirBytesAreSplit(t *testing.T) {
	known := map[string]Key{
		"a": {Text: "a"}, "日": {Text: "日"}, "\r": {Name: "enter"}, "\n": {Name: "ctrl+j"}, "\x7f": {Name: "backspace"},
		"\x1b[A": {Name: "up"}, "\x1bOB": {Name: "down"}, "\x1b[1;5D": {Name: "ctrl+left"}, "\x1b[Z": {Name: "shift+tab"},
		"\x1b[3~": {Name: "delete"}, "\x1bb": {Name: "alt+b"}, "\x1b\r": {Name: "alt+enter"}, "\x1b[13;2u": {Name: "shift+enter"},
		"\x1b[27;2;13~": {Name: "shift+enter"}, "\x1b[200~a\r\n\x1b[Ab\r\x1b[201~": {Text: "a\n\x1b[Ab\n", Pasted: true},
	}
	var codes []string
	for code, key := range known {
		codes = append(codes, code)
		if key.Name != "" && !IsKey(key.Name) {
			t.Errorf("%s cannot be bound", key.Name)
		}
	}
	slices.Sort(codes)
	rapid.Check(t, func(t *rapid.T) {
		var input string
		var want, got []Key
		for _, code := range rapid.SliceOf(rapid.SampledFrom(codes)).Draw(t, "keys") {
			input += code
			want = append(want, known[code])
		}
		var d Decoder
		for input != "" {
			n := rapid.IntRange(1, len(input)).Draw(t, "read")
			got = append(got, d.Decode([]byte(input[:n]))...)
			input = input[n:]
		}
		if !slices.Equal(got, want) || d.Unsure() {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestWrappedAndClippedLinesFitAndLoseNothing(t *testing.T) {
	letters := strings.NewReplacer(" ", "", "\t", "", "\x1b[1m", "", "\x1b[0m", "").Replace
	rapid.Check(t, func(t *rapid.T) {
		line := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "word", " ", "\t", "日本語", "e\u0301", "\x1b[1mbold text\x1b[0m"})).Draw(t, "parts"), "")
		width := rapid.IntRange(8, 40).Draw(t, "width")
		rows := Wrap(line, width, rapid.IntRange(0, 6).Draw(t, "hang"))
		if letters(strings.Join(rows, "")) != letters(line) {
			t.Fatalf("the rows are %q", rows)
		}
		for _, row := range append(rows, Clip(line, width)) {
			if Width(row) > width || strings.Count(row, "\x1b[1m") != strings.Count(row, "\x1b[0m") {
				t.Fatalf("%q is too wide, or leaves a colour on", row)
			}
		}
	})
}
