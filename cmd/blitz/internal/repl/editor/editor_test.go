package editor

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// press types characters, and the keys that are named between < and >.
func press(e *Editor, keys string) {
	for keys != "" {
		if name, rest, named := strings.Cut(keys[1:], ">"); keys[0] == '<' && named {
			keys = rest
			if name == "esc" {
				e.Escape()
			} else {
				e.Do(Keys()[name])
			}
			continue
		}
		character := string([]rune(keys)[0])
		e.Type(character)
		keys = keys[len(character):]
	}
}

func TestKeysEditTheText(t *testing.T) {
	for _, test := range []struct {
		vi         bool
		keys, want string
	}{
		{false, "日本語<left>x<home>e\u0301", "e\u0301|日本x語"},
		{false, "one two<ctrl+w>three<ctrl+a><ctrl+y>", "two|one three"},
		{false, "one two<alt+b><ctrl+k><ctrl+_>", "one |two"},
		{false, "ab<backspace><backspace><backspace>c", "c|"},
		{false, "<up><up>", "first|"},
		{false, "draft<up><down>", "draft|"},
		{true, "one two three<esc>0dw", "|two three"},
		{true, "one two three<esc>bbciwnew", "one new| three"},
		{true, "a-b-日<esc>0f日rx", "a-b-|x"},
		{true, "one two<esc>0d<esc>wx", "one |wo"},
		{true, "one two<esc>0vlld", "| two"},
		{true, `say "this" now<esc>bbhdi"`, `say "|" now`},
		{true, "one<esc>ddu", "on|e"},
		{true, "one<esc>q@/R#A!", "one!|"},
	} {
		e, err := New(&History{Prompts: []string{"first", "second"}}, test.vi)
		if err != nil {
			t.Fatal(err)
		}
		press(e, test.keys)
		if got := e.Before() + "|" + e.Text()[len(e.Before()):]; got != test.want {
			t.Errorf("%s gave %q, not %q", test.keys, got, test.want)
		}
		e.Close()
	}
}

func TestNoKeysBreakTheEditor(t *testing.T) {
	keys := []string{"<esc>", "<esc>", "<esc>", "日", "\n", "one two"}
	for c := ' '; c <= '~'; c++ {
		keys = append(keys, string(c))
	}
	for _, name := range slices.Sorted(maps.Keys(Keys())) {
		keys = append(keys, "<"+name+">")
	}
	e, _ := New(&History{Prompts: []string{"first", "two\nlines"}}, true)
	defer e.Close()
	rapid.Check(t, func(t *rapid.T) {
		e.Set("")
		for _, key := range rapid.SliceOfN(rapid.SampledFrom(keys), 10, 40).Draw(t, "keys") {
			press(e, key)
			e.Before()
			e.Selection()
		}
		if e.shell.Keys.IsEOF() {
			t.Fatal("the library read its own input")
		}
		e.Set("fresh")
		if e.Before() != "fresh" || e.Commanding() {
			t.Fatalf("the text is %q", e.Text())
		}
	})
}

func TestHistoryKeepsTheLatestPromptsAcrossRuns(t *testing.T) {
	file := filepath.Join(t.TempDir(), "home", "history")
	h, _ := LoadHistory(file)
	for i := range 2*keptPrompts + 1 {
		h.Add(fmt.Sprint("line\n", i))
		h.Add(fmt.Sprint("line\n", i))
	}
	for range 2 {
		if h, err := LoadHistory(file); err != nil || len(h.Prompts) != keptPrompts || h.Prompts[0] != "line\n1001" {
			t.Fatal(len(h.Prompts), h.Prompts[0], err)
		}
	}
}
