package markup

import (
	"strings"
	"testing"
	"unicode"
)

// Posted text cannot act or spill over what follows it, and hidden text does not count.
func FuzzMarkup(f *testing.F) {
	f.Add("@blitz <!-- a --> ![b](c \"d\") `@e`\n```go\n/close\n```\n\\<i a='>'> &#64;f\n[g]: h")
	f.Fuzz(func(t *testing.T, text string) {
		inert := Inert(text)
		if withoutActions(inert) != inert {
			t.Errorf("%q has a quick action", inert)
		}
		if parts := blocks(inert + "\n\nend"); parts[len(parts)-1].fenced {
			t.Errorf("%q leaves a block open", inert)
		}
		if parts := blocks(Fence("", lineFeeds(text))); len(parts) != 1 {
			t.Errorf("%q gets out of its fence", text)
		}
		if seen := Visible(text); strings.ContainsFunc(seen, func(r rune) bool { return unicode.Is(unicode.Cf, r) }) || Mentions("<!--"+strings.ReplaceAll(text, ">", "")+"-->", "@blitz") {
			t.Errorf("what is hidden in %q counts", text)
		}
	})
}
