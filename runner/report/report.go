// Package report writes pages for people: one of a session, and one of many runs.
//
// A page is one file with no script, and loads nothing. All text in it is masked
// and stays text, and what is long is cut, with a word about it.
package report

import (
	"bufio"
	"embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/runs"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

//go:embed *.html page.css
var files embed.FS

// IsPageName reports whether a file's name asks for a page.
func IsPageName(name string) bool {
	return strings.HasPrefix(strings.ToLower(filepath.Ext(name)), ".htm")
}

// render parses its templates on each call, so that a run which writes no page pays nothing.
func render(w io.Writer, name string, page any, masker *secret.Masker) error {
	// Masking comes first: half a secret would not be recognised.
	clip := func(limit int, text string) string { return visible(model.Excerpt(masker.Redact(text), limit)) }
	parsed, err := template.New(name).Funcs(template.FuncMap{
		"clip":   clip,
		"text":   func(text string) string { return clip(maxProse, text) },
		"line":   func(text string) string { return firstLine(visible(masker.Redact(text))) },
		"usd":    usd,
		"price":  price,
		"count":  spelling.Count,
		"tokens": tokens,
		"tone":   tone,
		"words":  func(status streamio.Status) string { return strings.ReplaceAll(string(status), "_", " ") },
		"when":   func(t time.Time) string { return t.Local().Format("2006-01-02 15:04") },
		"zone":   func() string { return time.Now().Format("MST") },
		"took":   took,
	}).ParseFS(files, name, "parts.html", "page.css")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if err := parsed.Execute(out, page); err != nil {
		return err
	}
	return out.Flush()
}

// maxProse bounds a prompt or an answer.
const maxProse = 20_000

// visible spells out the characters that would drive a terminal, or make a reviewer
// read code in another order than a compiler does.
func visible(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&out, "<U+%04X>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func firstLine(text string) string {
	const most = 160
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	short := fmt.Sprintf("%.*s", most, first)
	if rest != "" || short != first {
		short += " …"
	}
	return short
}

// usd gives small amounts the same decimals, so that a column of them can be compared.
func usd(amount float64) string {
	if amount > 0 && amount < 1 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

func price(amount *float64) string {
	if amount == nil {
		return "unknown"
	}
	return usd(*amount)
}

func tokens(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return strconv.FormatFloat(float64(n)/1000, 'f', 1, 64) + "k"
}

func took(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// tone is the class that colours a status.
func tone(status streamio.Status) string {
	switch status {
	case streamio.Success:
		return "good"
	case runs.Running, runs.Idle:
		return "live"
	case runs.Waiting, streamio.NeedsApproval, unfinished:
		return "wait"
	}
	return "bad"
}
