package markdown_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

type front struct {
	Hint   string   `yaml:"argument-hint"`
	Tools  []string `yaml:"tools"`
	Action string   `yaml:"action" oneof:"block warn"`
	Order  int      `yaml:"order"`
	On     bool     `yaml:"enabled"`
}

func decode(text string) (got front, err error) {
	file, err := markdown.Parse("f.md", text)
	if err == nil {
		err = file.DecodeStrict(&got)
	}
	return got, err
}

func TestHandWrittenFrontmatterLoads(t *testing.T) {
	for text, want := range map[string]front{
		"argument-hint: [pr] [priority]":                  {Hint: "[pr] [priority]"},
		"Argument_Hint:<issue> # which":                   {Hint: "<issue>"},
		"argumentHint: Use when: it fails\n  or hangs":    {Hint: "Use when: it fails or hangs"},
		"argument-hint: \"a\" or \"b\"":                   {Hint: `"a" or "b"`},
		"argument-hint: |\n  a\n\n  # b\n# c\norder: 2":   {Hint: "a\n\n# b", Order: 2},
		"tools: Read, Bash(git a,b), *.{go,ts} # only":    {Tools: []string{"Read", "Bash(git a,b)", "*.{go,ts}"}},
		"tools: [\"a, b\", 'c #d']":                       {Tools: []string{"a, b", "c #d"}},
		"tools: [**/*.go,\n  b\n]":                        {Tools: []string{"**/*.go", "b"}},
		"tools: \"a\", \"b\"":                             {Tools: []string{"a", "b"}},
		"tools:\n- **/*.go\n- 'b: c' # d":                 {Tools: []string{"**/*.go", "b: c"}},
		"order\u00a0:\u00a02":                             {Order: 2},
		"tools: []":                                       {Tools: []string{}},
		"  action: Warn\t# or block\n  enabled: yes\n\n ": {Action: "warn", On: true},
	} {
		if got, err := decode("\n--- \n" + text + "\n---\nBody"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %#v, %v", text, got, err)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"order: 1\n":                  "f.md:1: the frontmatter has no end",
		"order: 1\nOrder: 2\n---":     "f.md:3: Order is set twice",
		"\norder: ten\n---":           `f.md:3: order: "ten" is not a whole number`,
		"order: 1.5\n---":             "f.md:2: order: 1.5 is not a whole number",
		"action: stop\n---":           `f.md:2: action: "stop" is not one of block, warn`,
		"acton: warn\n---":            `f.md:2: unknown key "acton"; did you mean "action"?`,
		"order: 1\nSome text\n---":    "f.md:3: \"Some text\" is not `key: value`",
		"enabled: [\n---":             "f.md:2: enabled: it is not YAML",
		"tools:\n  Read\n  Grep: x\n": "f.md:1:",
	} {
		if _, err := decode("---\n" + text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func TestStrictYAMLMeansWhatItMeansToYAML(t *testing.T) {
	word := rapid.StringMatching(`[a-z*\[{"'#-][a-z ,:#*\[\]{}"'-]{0,10}[a-z\]}"':]`)
	rapid.Check(t, func(t *rapid.T) {
		want := front{Hint: word.Draw(t, "hint"), Tools: rapid.SliceOfN(word, 1, 4).Draw(t, "tools"), Order: rapid.Int().Draw(t, "order")}
		text, _ := yaml.Marshal(want)
		if got, err := decode("---\n" + string(text) + "---\n"); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gave %#v, %v", text, got, err)
		}
	})
}

func FuzzFrontmatter(f *testing.F) {
	f.Add("---\ntools: [a, 'b']\norder: 1\nargument-hint: >\n  x\n---\nBody")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := decode(text); err != nil && !strings.HasPrefix(err.Error(), "f.md:") {
			t.Errorf("the error names no file: %v", err)
		}
	})
}

func files() *markdown.Collection[*markdown.File] {
	return markdown.NewCollection(markdown.Kind{Folder: "k", ProjectFolders: []string{"k"}}, func(f *markdown.File) (*markdown.File, error) { return f, nil })
}

func TestTheLaterSourceWinsAndABrokenFileHidesItsName(t *testing.T) {
	c := files()
	c.Refresh([]*markdown.Source{
		{Origin: markdown.Bundled, FS: fstest.MapFS{"k/a.md": {Data: []byte("first")}, "k/b.md": {Data: []byte("first")}}},
		{Origin: markdown.Project, FS: fstest.MapFS{
			"k/A.MD": {Data: []byte("\xff\xfeh\x00i\x00")}, "k/b.md": {Data: make([]byte, markdown.MaxBytes+1)}, "k/README.md": {}, "k/.#a.md": {},
			"k/loop.md": {Data: []byte("loop.md"), Mode: os.ModeSymlink}, "k/again": {Data: []byte("."), Mode: os.ModeSymlink},
		}},
	}, false)
	if winners := c.Winners(); len(winners) != 1 || winners[0].Body != "hi" {
		t.Errorf("the winners are %v", winners)
	}
	if got := fmt.Sprint(c.Problems()); !strings.Contains(got, "k/b.md: it is larger than 256 KiB") || !strings.Contains(got, "k/loop.md: its links go round") {
		t.Errorf("the problems are %s", got)
	}
}

func TestAChangedFileIsReadAgainAndLosesItsTrust(t *testing.T) {
	dir := t.TempDir()
	c := files()
	sources := []*markdown.Source{{Origin: markdown.User, FS: markdown.Disk(dir), Dir: dir, Trusted: true}}
	name := filepath.Join(dir, "k", "a.md")
	old := time.Now().Add(-time.Hour)
	for i, step := range []struct {
		text             string
		at               time.Time
		force            bool
		changed, trusted bool
	}{
		{"one", old, false, true, true},
		{"one", old.Add(time.Second), false, false, true},
		{"two", old.Add(time.Second), false, false, true},
		{"two", old.Add(time.Second), true, true, false},
		{"six", old.Add(2 * time.Hour), false, true, false},
		{"ten", old.Add(2 * time.Hour), false, true, false},
	} {
		for _, err := range []error{os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(step.text), 0o600), os.Chtimes(name, step.at, step.at)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if changed := c.Refresh(sources, step.force); changed != step.changed || c.All()[0].Trusted != step.trusted {
			t.Errorf("step %d: changed %v, trusted %v", i, changed, c.All()[0].Trusted)
		}
	}
}

func TestTheSingularOfAListsKeyIsNotPassedOver(t *testing.T) {
	for text, want := range map[string]string{"Tool: Read": `f.md:2: unknown key "Tool"; did you mean "tools"?`, "color: red": "<nil>"} {
		file, _ := markdown.Parse("f.md", "---\n"+text+"\n---\n")
		if got := fmt.Sprint(file.Decode(&front{})); got != want {
			t.Errorf("%q gave %s", text, got)
		}
	}
}

func TestAnEntryLoadsInAnyCaseAndALooseFileIsToldWhereToGo(t *testing.T) {
	c := markdown.NewCollection(markdown.Kind{ProjectFolders: []string{"k"}, Entry: "SKILL.md"}, func(f *markdown.File) (string, error) { return f.Name, nil })
	c.Refresh([]*markdown.Source{{Origin: markdown.Project, FS: fstest.MapFS{
		"k/a/skill.md": {}, "k/a/notes.md": {}, "k/b/SKILL.md": {}, "k/b.md": {}, "k/README.md": {}, "k/INDEX.md": {}, "k/shared/notes.md": {},
	}}}, false)
	if got := fmt.Sprint(c.Winners(), c.Problems()); got != "[a b] [k/b.md: it needs a folder of its own; move it to k/b/SKILL.md]" {
		t.Error(got)
	}
}
