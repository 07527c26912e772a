package repl

import (
	"cmp"
	"strings"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/streamio"
)

// A theme paints each kind of text.
type theme struct {
	dim, strong, emphasis, selected, accent, code, good, warn, bad func(string) string
	// plain says that nothing is painted, so Markdown keeps its own marks.
	plain bool
}

func plain(text string) string { return text }

func themeNames() []string { return []string{"dark", "light", "colorblind", "plain"} }

func findTheme(name string, environment env.List) (theme, error) {
	paint := func(style textout.Style) func(string) string { return style.Paint }
	t := theme{
		dim: paint(textout.Dim), strong: paint("1"), emphasis: paint("3"), selected: paint("7"), accent: paint("36"), code: paint("36"),
		good: paint(textout.Green), warn: paint(textout.Yellow), bad: paint(textout.Red),
	}
	switch name = cmp.Or(name, "dark"); name {
	case "dark", "plain":
	case "light":
		t.accent = paint("34")
		t.code = paint("35")
		t.good = paint("38;5;28")
		t.warn = paint("38;5;130")
	case "colorblind":
		t.good = paint("38;5;33")
		t.bad = paint("38;5;208")
	default:
		return t, streamio.Fail(streamio.UsageError, "%q is not a theme; use one of %s", name, strings.Join(themeNames(), ", "))
	}
	if name == "plain" || environment.Get("NO_COLOR") != "" {
		t = theme{plain, plain, plain, plain, plain, plain, plain, plain, plain, true}
	}
	return t, nil
}

// diff returns the inert, painted lines of a unified diff. Every line stays,
// since one of a file's own can look like a header.
func (t theme) diff(diff string) (lines []string) {
	inHunk := false
	for line := range strings.SplitSeq(textout.Inert(strings.TrimRight(diff, "\n")), "\n") {
		inHunk = strings.HasPrefix(line, "@@") || inHunk && !strings.HasPrefix(line, "diff ")
		switch {
		case !inHunk || strings.HasPrefix(line, "@@"):
			line = t.dim(line)
		case strings.HasPrefix(line, "+"):
			line = t.good(line)
		case strings.HasPrefix(line, "-"):
			line = t.bad(line)
		}
		lines = append(lines, line)
	}
	return lines
}
