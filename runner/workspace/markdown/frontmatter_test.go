package markdown_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

func TestFrontmatterAppliesBelowATitleAndBetweenOddDashes(t *testing.T) {
	for text, body := range map[string]string{
		"# Audit\n\n---\ntools: Read\n---\nGo.":          "# Audit\n\nGo.",
		"Audit\n=====\n---\ntools: Read\n---\nGo.":       "Audit\n=====\n\nGo.",
		"<!-- ours -->\n---\ntools: Read\n---\nGo.":      "<!-- ours -->\n\nGo.",
		"—\ntools: Read\n—\nGo.":                         "Go.",
		"–––\ntools: Read\n-----\nGo.":                   "Go.",
		"  ---\n  tools: Read\n  ---\n  Go.":             "Go.",
		"---\ntools: Read\n---\nTools: use them well.":   "Tools: use them well.",
		"---\ntools: Read\n---\n```\ntimeout: 5\n```":    "```\ntimeout: 5\n```",
		"---\ntools: Read\n---\nSet this:\ntimeout: 5\n": "Set this:\ntimeout: 5",
	} {
		file, err := markdown.Parse("f.md", text)
		if err != nil || file.Value("tools") != "Read" || file.Body != body {
			t.Errorf("%q gave the tools %q and the body %q, %v", text, file.Value("tools"), file.Body, err)
		}
	}
}

func TestProseBetweenLinesAcrossThePageStaysProse(t *testing.T) {
	for _, text := range []string{
		"# Style\n---\nNote: be brief\n---\nMore.",
		"Style\n-----\nBe brief.",
		"```sh\nmake test\n```\nAn agent starts so:\n```\n---\ntools: Read\n---\n```",
	} {
		if file, err := markdown.Parse("f.md", text); err != nil || file.Body != text {
			t.Errorf("%q gave the body %q, %v", text, file.Body, err)
		}
	}
}

func TestARestrictionOutsideTheFrontmatterIsRefusedAtItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"tools: Read\n---\nGo.":                       "f.md:1: tools would not apply",
		"```md\n---\nmax_turns: 3\n---\nGo.\n```":     "f.md:3: max_turns would not apply",
		"+++\nmode = \"plan\"\n+++\nGo.":              "f.md:2: mode would not apply",
		"# Title\n---\ntools: Read\nGo.":              "f.md:3: tools would not apply",
		"One.\nTwo.\n---\nverify: make\n---\nGo.":     "f.md:4: verify would not apply",
		"---\nname: a\n---\ntools: Read\n---\nGo.":    "f.md:4: tools would not apply",
		"---\ndescription: a\n  tools: Read\n---\nGo": "f.md:3: tools is indented",
	} {
		if _, err := markdown.Parse("f.md", text); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func TestNoWayToFrameARestrictionLosesIt(t *testing.T) {
	above := []string{"", "\n", "# Title\n", "Title\n", "# A\n\n## B\n", "```yaml\n", "<!-- a -->\n", "# Title\n```\n"}
	edges := []string{"---\n", "--- \n", "----\n", "--\n", "—\n", "—-\n", "+++\n", "  ---\n"}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom(above).Draw(t, "above") + rapid.SampledFrom(edges).Draw(t, "opening") +
			rapid.SampledFrom([]string{"", "description: a\n", "\n", "# why\n"}).Draw(t, "before") + "tools: Read\n" +
			rapid.SampledFrom(append(edges, "", "```\n")).Draw(t, "closing") + "Go.\n"
		var got front
		file, err := markdown.Parse("f.md", text)
		if err == nil {
			err = file.DecodeRestricted(&got)
		}
		if err == nil && !slices.Equal(got.Tools, []string{"Read"}) {
			t.Fatalf("%q loads with the tools %q", text, got.Tools)
		}
	})
}
