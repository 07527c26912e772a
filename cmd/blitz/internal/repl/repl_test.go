package repl

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl/terminal"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
)

func TestMarkdownLosesOnlyItsMarksAndStaysInert(t *testing.T) {
	dark, _ := findTheme("", nil)
	unmarked := strings.NewReplacer("*", "", "`", "", "#", "", " ", "", "\t", "", "\n", "").Replace
	parts := []string{"*", "**", "`", "```", "# ", "- ", "1. ", "| ", " ", "\t", "\n", "word", "日本", "\x1b[31m", "\u202e", "\a"}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "parts"), "")
		var m markdown
		var shown string
		for line := range strings.SplitSeq(text, "\n") {
			shown += terminal.WithoutColours(strings.Join(m.render(line, dark, 20), ""))
		}
		if unmarked(shown) != unmarked(textout.Inert(text)) {
			t.Fatalf("it shows %q", shown)
		}
	})
}

func TestOnlyALabelsStartOrEnterSaysYes(t *testing.T) {
	for typed, want := range map[string]string{"": "Yes", "y": "Yes", "N": "No", "al": "Always", "es": "typed", "yes but": "typed"} {
		p := &picker{request: "approval-1", filter: typed, items: []item{{label: "Yes"}, {label: "Always"}, {label: "No"}}}
		p.typed = func(string) item { return item{label: "typed"} }
		if got := p.matches()[0].label; got != want {
			t.Errorf("%q chooses %s, not %s", typed, got, want)
		}
	}
}

func BenchmarkMarkdown(b *testing.B) {
	dark, _ := findTheme("", nil)
	line := strings.Repeat("Some **bold** words, and `code`. ", 10)
	b.SetBytes(int64(len(line)))
	for b.Loop() {
		(&markdown{}).render(line, dark, 100)
	}
}
