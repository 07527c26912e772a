package search

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func write(t rapid.TB, path, content string) {
	os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func openTree(t testing.TB, dir string) Tree {
	dir, _ = filepath.EvalSymlinks(dir)
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { root.Close() })
	return Tree{Root: root, Dir: dir, Top: dir}
}

func treeOf(t testing.TB, files map[string]string) Tree {
	dir := t.TempDir()
	for name, content := range files {
		write(t, filepath.Join(dir, name), content)
	}
	return openTree(t, dir)
}

func git(t rapid.TB, dir string, args ...string) string {
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %v: %v", args, err)
	}
	return string(out)
}

func filesOf(t rapid.TB, tree Tree) (files []string) {
	found, err := List(context.Background(), tree, true, 10_000)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range found.Items {
		if !e.Type.IsDir() {
			files = append(files, e.Path)
		}
	}
	slices.Sort(files)
	return files
}

func everything(string) bool { return true }

func TestWalkIgnoresWhatGitIgnores(t *testing.T) {
	files := map[string]string{}
	folders := []string{"", "a/", "b/", "a/b/", "a/b/a/", "b/ab/"}
	for _, dir := range folders {
		for _, name := range []string{"c", "a.o", "B1", "c ", "#c", "!c", "é", "[c]", "{a,c}"} {
			files[dir+name] = ""
		}
	}
	top := treeOf(t, files)
	git(t, top.Dir, "init", "-q")
	below := openTree(t, filepath.Join(top.Dir, "a/b"))

	part := rapid.SampledFrom([]string{
		"a", "b", "c", "ab", "*", "*", "**", "**", "*.o", "a*", "*b", "?", "??", "a**o", "[ab]", "[!a]", "[^b]*", "[a-c]", "[]c]", "[c", "[c-]", "[^/]*",
		"[[:upper:]][[:digit:]]", "[[:nope:]]", `c\ `, "#c", `\#c`, `\!c`, `\[c]`, "{a,c}", "é", `c\`,
	})
	line := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "/", "!", "!/"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "parts"), "/") +
			rapid.SampledFrom([]string{"\n", "\n", "/\n", "  \n", "\r\n", "\n\n"}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range []string{".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore", "b/.gitignore"} {
			write(t, filepath.Join(top.Dir, name), rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark")+strings.Join(rapid.SliceOfN(line, 0, 3).Draw(t, name), ""))
		}
		var want, wantBelow []string
		for name := range strings.SplitSeq(git(t, top.Dir, "ls-files", "-z", "--others", "--exclude-standard"), "\x00") {
			if name != "" {
				want = append(want, name)
			}
			if rel, ok := strings.CutPrefix(name, "a/b/"); ok {
				wantBelow = append(wantBelow, rel)
			}
		}
		if got := filesOf(t, top); !slices.Equal(got, want) {
			t.Fatalf("got  %q\nwant %q", got, want)
		}
		// If git shows nothing there, the folder may be ignored, and naming it opens it.
		if got := filesOf(t, below); wantBelow != nil && !slices.Equal(got, wantBelow) {
			t.Fatalf("from a/b: got %q\nwant %q", got, wantBelow)
		}
	})
}

func TestNestedRepositoryHasItsOwnRules(t *testing.T) {
	tree := treeOf(t, map[string]string{".gitignore": "*.log\n", "a.log": "", "sub/b.log": "", "sub/c.tmp": ""})
	git(t, tree.Dir, "init", "-q", "sub")
	write(t, filepath.Join(tree.Dir, "sub/.git/info/exclude"), "*.tmp\n")
	if got, want := filesOf(t, tree), []string{".gitignore", "sub/b.log"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestIgnoreRuleCannotTakeExponentialTime(t *testing.T) {
	deep := strings.Repeat("a/", 40) + strings.Repeat("a", 200)
	tree := treeOf(t, map[string]string{deep: "", ".gitignore": strings.Repeat("*a", 40) + "*b*\n" + strings.Repeat("**/a/", 20) + "b*\n"})
	if got := filesOf(t, tree); !slices.Contains(got, deep) {
		t.Errorf("got %q", got)
	}
}

func checkAgainstRegexp(t rapid.TB, expr string, fold bool, text string) {
	p, err := Compile(expr, fold)
	if err != nil {
		return
	}
	if fold {
		expr = "(?i)" + expr
	}
	re := regexp.MustCompile(expr)
	var got, want []int
	for i, line := range slices.Collect(strings.Lines(text)) {
		if re.MatchString(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")) {
			want = append(want, i+1)
		}
	}
	// The mark keeps the text's own first bytes from being taken for one.
	found, err := GrepFile(context.Background(), strings.NewReader("\ufeff"+text), nil, Query{Pattern: p, Limit: len(text) + 1})
	if errors.Is(err, ErrBinary) {
		return
	}
	for _, m := range found.Items {
		got = append(got, m.Line)
	}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("%q: lines %v (%v), want %v", expr, got, err, want)
	}
}

func TestGrepAgreesWithPackageRegexp(t *testing.T) {
	words := []string{"q", "Q", "zq", "k", "K", "\u212a", "s", "ſ", "é", "É", "日本", " ", "1", "_", "jq"}
	atoms := append([]string{".", `\w`, `\d`, `\s`, `\b`, `\B`, "^", "$", "[qz]", "[^q]", `\pL`, `\x{fffd}`, "(q|zz)", "(?i:qk)", "(é|)", "|", "(?m:^)", `\n`}, words...)
	piece := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom(atoms).Draw(t, "atom") + rapid.SampledFrom([]string{"", "", "", "*", "+", "?", "{2}", "{0,2}"}).Draw(t, "repeat")
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(append(words, "\n", "\n", "\r\n", "\xff", "\xc3")), 40, 200).Draw(t, "text"), "")
		for range 20 {
			checkAgainstRegexp(t, strings.Join(rapid.SliceOfN(piece, 0, 4).Draw(t, "expr"), ""), rapid.Bool().Draw(t, "fold"), text)
		}
	})
}

func FuzzGrep(f *testing.F) {
	f.Add(`^func \w+\(|(?i)kelvin$`, false, "func a()\r\n\u212aelvin\n")
	f.Add(`\b[é-ü]+\d{2}`, true, "xÉ12\n\xff")
	f.Fuzz(func(t *testing.T, expr string, fold bool, text string) { checkAgainstRegexp(t, expr, fold, text) })
}

func TestGrepIsRightAcrossChunksAndWhenStatesOverflow(t *testing.T) {
	var text strings.Builder
	for i := range 6000 {
		fmt.Fprintf(&text, "%b\n", uint32(i)*2654435761)
	}
	text.WriteString(strings.Repeat("x", 3*chunkSize) + "needle" + strings.Repeat("x", chunkSize) + "\nneedle")
	for _, expr := range []string{`1[01]{13}0$`, "needle", "0000000000", `x\w{6}x+$`} {
		checkAgainstRegexp(t, expr, false, text.String())
	}
}

func TestCutResultsAreAlwaysTheFirstOnes(t *testing.T) {
	files := map[string]string{}
	var want []string
	for i := range 400 {
		name := fmt.Sprintf("%s%03d", []string{"a/", "a-", "a/b/", "a.b/"}[i%4], i)
		files[name] = "hit\nmiss\nhit\n"
		want = append(want, name+":1", name+":3")
	}
	slices.Sort(want)
	tree := treeOf(t, files)
	p, _ := Compile("hit", false)
	for _, limit := range []int{1, 7, 199, 200, 201, 450, 799, 800} {
		found, err := Grep(t.Context(), tree, Query{Pattern: p, Limit: limit}, everything)
		var got []string
		for _, m := range found.Items {
			got = append(got, fmt.Sprint(m.Path, ":", m.Line))
		}
		if err != nil || !slices.Equal(got, want[:limit]) || found.More != (limit < 800) || found.Lines != 800 || found.Files != 400 {
			t.Errorf("limit %d: more %v, error %v, got %q", limit, found.More, err, got)
		}
	}
}

func TestSearchStopsWithItsContext(t *testing.T) {
	files := map[string]string{}
	for i := range 500 {
		files[fmt.Sprint(i)] = ""
	}
	tree := treeOf(t, files)
	ctx, cancel := context.WithCancel(t.Context())
	tree.Hidden = func(string) bool {
		cancel()
		return false
	}
	if found, err := Glob(ctx, tree, "*", 1000); !errors.Is(err, context.Canceled) || len(found.Items) > 32 {
		t.Errorf("found %d, error %v", len(found.Items), err)
	}
}

func TestSnapshotShowsTheTopWithinItsBound(t *testing.T) {
	tree := treeOf(t, map[string]string{
		".gitignore": "dist\n", "dist/a": "", "src/a": "", ".github/a": "", "go.mod": "", "secret": "", "a\nb": "", "c d": "", ".git/HEAD": "",
	})
	tree.Hidden = func(abs string) bool { return filepath.Base(abs) == "secret" }
	if got, want := Snapshot(tree), `src/ .github/ "a\nb" "c d" go.mod .gitignore`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for i := range 100 {
		os.Mkdir(filepath.Join(tree.Dir, fmt.Sprint("folder", i)), 0o755)
	}
	if got := Snapshot(tree); len(got) > 500 || len(got) < 480 || !strings.HasSuffix(got, "go.mod .gitignore …") {
		t.Errorf("got %d bytes: %s", len(got), got)
	}
}

// BenchmarkGrep searches the Go toolchain's source. If ripgrep is installed, it
// takes turns with it and reports the ratio of their best times.
func BenchmarkGrep(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	tree := openTree(b, filepath.Join(strings.TrimSpace(string(goroot)), "src"))
	for _, c := range []struct{ name, expr string }{
		{"literal", "ErrShortWrite"},
		{"common letters", "reinstate"},
		{"folded", "(?i)deadline exceeded"},
		{"alternation", "ErrShortWrite|SetKeepAlive|mustGetwd|nosuchthing"},
		{"folded alternation", "(?i)sherlock|watson|moriarty"},
		{"declaration", `func \(\w+ \*Server\) \w+\(`},
		{"suffix", `\w+Timeout\(`},
		{"anchored", `^type \w+Reader struct`},
		{"digits", `\d{4}-\d{2}-\d{2}T\d{2}`},
		{"no literal", `\b[a-z]{28,}\b`},
	} {
		b.Run(c.name, func(b *testing.B) {
			ours := time.Hour
			theirs := time.Hour
			for b.Loop() {
				start := time.Now()
				p, _ := Compile(c.expr, false)
				found, err := Grep(b.Context(), tree, Query{Pattern: p, Limit: 1e6}, everything)
				ours = min(ours, time.Since(start))
				b.StopTimer()
				start = time.Now()
				if out, rgErr := exec.Command("rg", "--no-config", "--hidden", "-n", c.expr, tree.Dir).Output(); !errors.Is(rgErr, exec.ErrNotFound) {
					theirs = min(theirs, time.Since(start))
					b.ReportMetric(float64(ours)/float64(theirs), "x-ripgrep")
					b.ReportMetric(float64(strings.Count(string(out), "\n")), "ripgrep-lines")
				}
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(len(found.Items)), "lines")
				b.StartTimer()
			}
		})
	}
}

func BenchmarkSnapshot(b *testing.B) {
	for _, n := range []int{200, 20_000} {
		b.Run(fmt.Sprint(n, " files"), func(b *testing.B) {
			files := map[string]string{".gitignore": strings.Repeat("*.log\n/build/\nnode_modules\n", 30)}
			for i := range n {
				files[fmt.Sprintf("file%d.go", i)] = ""
			}
			tree := treeOf(b, files)
			git(b, tree.Dir, "init", "-q")
			for b.Loop() {
				Snapshot(tree)
			}
		})
	}
}
