package linediff_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/internal/linediff"
)

func TestTheDiffIsTheOneThatTheLibraryWrites(t *testing.T) {
	line := rapid.StringMatching(`[a-z]?\n`)
	rapid.Check(t, func(t *rapid.T) {
		old := rapid.SliceOfN(line, 0, rapid.SampledFrom([]int{2, 80}).Draw(t, "most")).Draw(t, "lines")
		old = slices.Repeat(old, rapid.IntRange(1, 8).Draw(t, "times"))
		now := slices.Clone(old)
		for range rapid.IntRange(0, 6).Draw(t, "changes") {
			at := rapid.IntRange(0, len(now)).Draw(t, "at")
			now = slices.Replace(now, at, min(len(now), at+rapid.IntRange(0, 2).Draw(t, "gone")), rapid.SliceOfN(line, 0, 2).Draw(t, "new")...)
		}
		end := rapid.SampledFrom([]string{"", "", "end"})
		before := strings.Join(old, "") + end.Draw(t, "old end")
		after := strings.Join(now, "") + end.Draw(t, "new end")
		edits := linediff.Edits(before, after)
		want, err := udiff.ToUnified("a", "b", before, edits, udiff.DefaultContextLines)
		if got := linediff.Unified("a", "b", before, edits); got != want || err != nil {
			t.Fatalf("got\n%s\nwant\n%s\nerror %v", got, want, err)
		}
	})
}
