package claude

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestWhatFitsIsAWholeStartWithinTheSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(rapid.String().Draw(t, "text"), 20)
		size := rapid.IntRange(20, 500).Draw(t, "size")
		start := fitting(text, size)
		var line bytes.Buffer
		(&writer{out: &line}).write(start)
		if !strings.HasPrefix(text, start) || !utf8.ValidString(start) || line.Len() > size+len("\n") {
			t.Fatalf("%q takes %d bytes", start, line.Len())
		}
	})
}

func TestPiecesAddUpToTheText(t *testing.T) {
	for _, unit := range []string{"a", "\x01", "€", "\xff"} {
		text := strings.Repeat(unit, MaxLine/len(unit))
		if parts := slices.Collect(pieces(text)); strings.Join(parts, "") != text || unit == "€" && !utf8.ValidString(parts[0]) {
			t.Errorf("%q is not kept", unit)
		}
	}
}

func TestAFilledTemplateIsTheLineThatItStandsFor(t *testing.T) {
	template := newTemplate(&streamLine{head: head{UUID: gap}, Event: streamEvent{Delta: &delta{Text: gap}}})
	rapid.Check(t, func(t *rapid.T) {
		var out bytes.Buffer
		var line streamLine
		text := rapid.String().Draw(t, "text")
		(&writer{out: &out}).fill(template, text)
		if err := json.Unmarshal(out.Bytes(), &line); err != nil || line.Event.Delta.Text != text || len(line.UUID) != 36 || bytes.Count(out.Bytes(), []byte("\n")) != 1 {
			t.Fatalf("%v: %s", err, &out)
		}
	})
}
