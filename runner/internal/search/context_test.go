package search

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestContextIsTheNeighbouringLinesAlsoAcrossChunks(t *testing.T) {
	pattern, _ := Compile("hit", false)
	rapid.Check(t, func(t *rapid.T) {
		every := rapid.IntRange(1, 12).Draw(t, "every")
		padding := strings.Repeat("x", rapid.IntRange(200, 280).Draw(t, "padding"))
		context := rapid.IntRange(1, 6).Draw(t, "context")
		lines := make([]string, 2*chunkSize/len(padding))
		for i := range lines {
			lines[i] = fmt.Sprint(i, padding)
			if i%every == 0 {
				lines[i] += "hit"
			}
		}
		text := strings.Join(lines, rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending"))
		found, err := GrepFile(t.Context(), strings.NewReader(text), nil, Query{Pattern: pattern, Limit: len(lines), Context: context})
		if want := (len(lines) + every - 1) / every; err != nil || len(found.Items) != want {
			t.Fatalf("%d matches (%v), want %d", len(found.Items), err, want)
		}
		for _, m := range found.Items {
			before := lines[max(0, m.Line-1-context) : m.Line-1]
			after := lines[m.Line:min(len(lines), m.Line+context)]
			if !slices.Equal(m.Before, before) || !slices.Equal(m.After, after) {
				t.Fatalf("line %d has the context %.8q and %.8q", m.Line, m.Before, m.After)
			}
		}
	})
}
