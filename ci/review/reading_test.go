package review

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAFileCountsAsReadOnlyOnceEachOfItsBytesWasShown(t *testing.T) {
	diff := ParseDiff("diff --git a/a b/a\n@@ -0,0 +1,9000 @@\n" + strings.Repeat("+some text\n", 9000))
	var whole strings.Builder
	diff[0].writeNumbered(&whole, 1<<30)
	rapid.Check(t, func(t *rapid.T) {
		reading := diff.Read(0)
		shown := make([]byte, whole.Len())
		for _, half := range rapid.SliceOfN(rapid.IntRange(0, 2*whole.Len()/page+1), 0, 25).Draw(t, "offsets in half pages") {
			offset := min(half*page/2, len(shown))
			text, _ := reading.part(0, offset, page)
			copy(shown[offset:], text)
		}
		if all, unread := string(shown) == whole.String(), reading.Unread(); all != (len(unread) == 0) {
			t.Fatalf("all was shown: %v; unread: %v", all, unread)
		}
	})
}
