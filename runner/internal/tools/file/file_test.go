package file

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/goccy/go-json"
	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// toolsOn returns a way to plan calls in a workspace whose one file is "f".
func toolsOn(t testing.TB, content string) func(name, args string) *tool.Action {
	dir := t.TempDir()
	os.WriteFile(filepath.Join(dir, "f"), []byte(content), 0o644)
	ws, err := safefs.Open(safefs.Config{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { ws.Close() })
	tools := Tools(Options{Workspace: ws, Log: transcript.InMemory(&transcript.History{}, transcript.Identity{})})
	return func(name, args string) *tool.Action {
		action, err := tools[slices.IndexFunc(tools, func(x tool.Tool) bool { return x.Name == name })].Plan([]byte(args))
		if err != nil {
			t.Fatal(err)
		}
		return action
	}
}

func output(t testing.TB, a *tool.Action) string {
	result, err := a.Run(context.Background())
	if err != nil || len(result.Output) > tool.MaxOutput {
		t.Fatalf("%d bytes, error %v", len(result.Output), err)
	}
	return result.Output
}

func numbered(n int) string {
	var s strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&s, "\tline %d of the file\n", i)
	}
	return s.String()
}

func TestDeclarationsStaySmall(t *testing.T) {
	size := 0
	for _, x := range Tools(Options{}) {
		size += len(x.Name) + len(x.Description) + len(x.Schema) + len(`{"name":"","description":"","input_schema":},`)
		if !json.Valid(x.Schema) {
			t.Errorf("%s: the schema is not JSON", x.Name)
		}
	}
	t.Log(size, "bytes")
	if size > 2600 {
		t.Error("every step pays for these")
	}
}

func TestPagesAddUpToTheFile(t *testing.T) {
	content := numbered(5000) + "no ending"
	plan := toolsOn(t, content)
	var got strings.Builder
	for start := 1; start > 0; {
		page := output(t, plan("read_file", fmt.Sprintf(`{"path":"f","start_line":%d.0}`, start)))
		start = 0
		for row := range strings.Lines(page) {
			if _, line, ok := strings.Cut(row, "\t"); ok {
				got.WriteString(line)
			} else if _, err := fmt.Sscanf(row, "[Lines %d to %d of 5001. Continue with start_line=%d.]", new(int), new(int), &start); err != nil {
				t.Fatalf("%q: %v", row, err)
			}
		}
	}
	if got.String() != content+"\n" {
		t.Error("the pages differ from the file")
	}
}

func TestReadingHoldsLittleOfALargeFile(t *testing.T) {
	plan := toolsOn(t, strings.Repeat("x", 20<<20)+"\n"+strings.Repeat("y\n", 10<<20)+"last")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	first := output(t, plan("read_file", `{"path":"f"}`))
	last := output(t, plan("read_file", `{"path":"f","start_line":10485762}`))
	runtime.ReadMemStats(&after)
	if !strings.Contains(first, "the line has 20971520 bytes") || !strings.Contains(first, "of 10485762.") || last != "10485762\tlast\n" {
		t.Errorf("got %q and %q", first[len(first)-100:], last)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 2<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}

func TestPreviewShowsOnlyTheLinesThatChange(t *testing.T) {
	plan := toolsOn(t, numbered(3000))
	diff, err := plan("edit_file", `{"path":"f","old_string":"7 of","new_string":"7 in","replace_all":true}`).Preview()
	if removed := strings.Count(diff, "\n-\t"); err != nil || removed != 300 {
		t.Errorf("%d lines removed, error %v", removed, err)
	}
}

func TestLineEditsLeadFromOneTextToTheOther(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.ReplaceAll(fmt.Sprint(rapid.SliceOfN(rapid.IntRange(0, 150), 60, 150).Draw(t, "lines")), " ", "\n")
	})
	rapid.Check(t, func(t *rapid.T) {
		before := text.Draw(t, "before")
		after := text.Draw(t, "after")
		if got, err := udiff.Apply(before, lineEdits(before, after)); got != after {
			t.Fatalf("got %q, error %v", got, err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for name, lines := range map[string]int{"200 lines": 200, "100 MB": 4_000_000} {
		b.Run(name, func(b *testing.B) {
			plan := toolsOn(b, numbered(lines))
			b.ReportAllocs()
			for b.Loop() {
				output(b, plan("read_file", `{"path":"f"}`))
			}
		})
	}
}

func BenchmarkEdit(b *testing.B) {
	for name, lines := range map[string]int{"200 lines": 200, "25 MB": 1_000_000} {
		plan := toolsOn(b, numbered(lines))
		b.Run(name+"/written", func(b *testing.B) {
			for words := []any{"of", "in"}; b.Loop(); slices.Reverse(words) {
				output(b, plan("edit_file", fmt.Sprintf(`{"path":"f","old_string":"line 199 %s","new_string":"line 199 %s"}`, words...)))
			}
		})
		for kind, args := range map[string]string{
			"loose":      `{"path":"f","old_string":"  line 150 of the file","new_string":"  x"}`,
			"missing":    `{"path":"f","old_string":"line 150 of a file\nline 151 of a file\nline 152 of a file","new_string":"x"}`,
			"every line": `{"path":"f","old_string":"file","new_string":"x","replace_all":true}`,
		} {
			b.Run(name+"/preview "+kind, func(b *testing.B) {
				for b.Loop() {
					plan("edit_file", args).Preview()
				}
			})
		}
	}
}
