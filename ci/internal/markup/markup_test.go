package markup

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOnlyAWholeWordOutsideQuotesAndCodeIsAMention(t *testing.T) {
	for text, want := range map[string]bool{
		"@blitz":                                 true,
		"Hey @Blitz, fix it":                     true,
		"(@blitz) go":                            true,
		"thanks @blitz.":                         true,
		"\ufeff@blitz\r\nfix":                    true,
		"**@blitz** fix `a`":                     true,
		"> old\n\n@blitz new":                    true,
		"```\ncode\n```\n@blitz":                 true,
		"- a\n    - @blitz do it":                true,
		"a stray ` then @blitz":                  true,
		"@blitzer and @blitz-bot, @blitz_x":      false,
		"me@blitz.dev @blitz/team x.io/@blitz":   false,
		"> @blitz fix":                           false,
		">>>\n@blitz fix\n>>>":                   false,
		"`@blitz` and ``a ` @blitz``":            false,
		"```sh\n@blitz\n```":                     false,
		"~~~\n```\n@blitz\n~~~":                  false,
		"````\n```\n@blitz\n```\n````":           false,
		"text\n\n    @blitz":                     false,
		"<!-- @blitz -->":                        false,
		"<blockquote>@blitz</blockquote>":        false,
		"![@blitz](x.png) [a](b \"@blitz fix\")": false,
	} {
		if got := Mentions(text, "@blitz"); got != want {
			t.Errorf("Mentions(%q) = %v", text, got)
		}
	}
}

func TestHiddenTextIsRemoved(t *testing.T) {
	for _, text := range []string{
		"a <!-- HIDDEN --> b", "a\n<!--\n```\nHIDDEN\n```\n-->", "<!-- HIDDEN", "a <!-- `x` HIDDEN -->",
		"![HIDDEN](a.png)", "![a](a.png 'HIDDEN')", "![`x` HIDDEN][ref]", `[a](b "HIDDEN")`, "[//]: # (HIDDEN)",
		`<img alt="a > HIDDEN" src=x>`, "<?x HIDDEN ?>", "```go HIDDEN\nx\n```", "<div>\n```\n<!-- HIDDEN -->\n```",
	} {
		if got := Visible(text); strings.Contains(got, "HIDDEN") {
			t.Errorf("Visible(%q) = %q", text, got)
		}
	}
	if got := Visible("a\u200bb\U000e0041\u202e\x1b"); got != "ab" {
		t.Errorf("invisible characters stay: %q", got)
	}
}

func TestTextPastTheLimitsIsLeftOutAndSaysSo(t *testing.T) {
	for _, text := range []string{strings.Repeat("<a b>", maxHidden) + "<!-- HIDDEN -->", strings.Repeat("x", maxText) + "HIDDEN"} {
		if got := Visible(text); strings.Contains(got, "HIDDEN") || !strings.HasSuffix(got, ".)") {
			t.Errorf("ends with %q", got[max(len(got)-40, 0):])
		}
	}
}

func TestVisibleTextIsKept(t *testing.T) {
	for _, text := range []string{"a < b and c > d", "see [this](http://x) and `<!-- c -->`", "```html\n<!-- c --><a href=x>\n```\n", "[x]: not a link definition"} {
		if got := Visible(text); got != text {
			t.Errorf("Visible(%q) = %q", text, got)
		}
	}
}

func TestInertTextCannotAct(t *testing.T) {
	for text, want := range map[string]string{
		"ask @ann or a@b.c":          "ask @\u2060ann or a@b.c",
		"\\@ann &#64;ann _@ann_":     "\\@\u2060ann &amp;#64;ann _@\u2060ann_",
		"`@Override` stays":          "`@Override` stays",
		"done\r/merge\n/usr/bin/go":  "done\n\u2060/merge\n/usr/bin/go",
		"![x](https://e.test/a)":     "!\u2060[x](https://e.test/a)",
		"<!-- blitz:status -->":      "&lt;!-- blitz:status -->",
		"https://npm.test/@scope/x":  "https://npm.test/%40scope/x",
		"- a\n  ```\n@ann\n// c":     "- a\n\n```\n@ann\n// c\n```",
		"open ` here\n@ann ` closed": "open \\` here\n@\u2060ann \\` closed",
	} {
		if got := Inert(text); got != want {
			t.Errorf("Inert(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestNoMixOfMarkupKeepsAMentionOrAnAction(t *testing.T) {
	action := regexp.MustCompile(`(?m)^/close(\s|$)`)
	pieces := []string{"@blitz", "/close", "`", "```", "~~~", "\n", "\r", " ", "  ", "\\", "<", ">", "<!--", "-->", "- ", "|", "x"}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		for _, got := range []string{Inert(text), Line(text, 50), Code(text), Fence("", lineFeeds(text))} {
			if action.MatchString(got) {
				t.Fatalf("%q holds a quick action", got)
			}
			after := blocks(got + "\nafter")
			if after[len(after)-1].fenced {
				t.Fatalf("%q leaves a block open", got)
			}
		}
		for _, b := range blocks(Inert(text)) {
			if !b.fenced && holdsWord(mapSpans(b.text, keep, func(string) string { return " " }), "@blitz") {
				t.Fatalf("%q holds a mention", Inert(text))
			}
		}
	})
}
