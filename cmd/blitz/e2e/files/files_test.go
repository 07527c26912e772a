//go:build unix

// Package files tests the file tools through the real binary.
package files

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

type (
	args  = blitztest.Args
	files = blitztest.Files
)

// A step is a call, and what the model must be told of it.
type step struct {
	tool  string
	args  args
	want  string
	fails bool
}

// gives wants exactly this output.
func gives(tool string, a args, output string) step { return step{tool, a, output, false} }

// fails wants an error that holds this text.
func fails(tool string, a args, text string) step { return step{tool, a, text, true} }

func path(name string) args { return args{"path": name} }

func edit(name, old, replacement string) args {
	return args{"path": name, "old_string": old, "new_string": replacement}
}

func write(name, content string) args { return args{"path": name, "content": content} }

func script(steps []step) (replies []blitztest.Reply) {
	for _, s := range steps {
		replies = append(replies, blitztest.Call(s.tool, s.args))
	}
	return append(replies, blitztest.Say("Done."))
}

// play has a scripted model make the calls, with edits accepted.
func play(t *testing.T, p *blitztest.Project, steps []step, flags ...string) *blitztest.Output {
	t.Helper()
	p.Script(script(steps)...)
	out := p.Exec(append(flags, "--permission-mode", "accept-edits", "Go.")...)
	out.Want(streamio.Success)
	check(t, out, steps)
	return out
}

func check(t *testing.T, out *blitztest.Output, steps []step) {
	t.Helper()
	results := blitztest.All[*streamio.ToolResult](out)
	if len(results) != len(steps) {
		t.Fatalf("%d results for %d calls\n%s", len(results), len(steps), out)
	}
	for i, s := range steps {
		if r := results[i]; r.IsError != s.fails || r.Output != s.want && (!s.fails || !strings.Contains(r.Output, s.want)) {
			t.Errorf("%s %.200v: error %v, output\n%.600q, want\n%.600q", s.tool, s.args, r.IsError, r.Output, s.want)
		}
	}
}

func wantFiles(t *testing.T, p *blitztest.Project, want files) {
	t.Helper()
	for name, content := range want {
		if got := p.Read(name); got != content {
			t.Errorf("%s holds %q, want %q", name, got, content)
		}
	}
}

func picture(width int) string {
	var data bytes.Buffer
	png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1)))
	return data.String()
}

func TestReadFile(t *testing.T) {
	long := strings.Repeat("é", 1500)
	p := blitztest.New(t, files{
		"a.txt": "one\n\ttwo\nthree", "empty": "", "long": long + "\nshort\n", "data.bin": "\x00\x01", "dir/x": "",
		"windows": "\ufeffone\r\ntwo\r\n", "utf16": "\xff\xfe\xe9\x00\r\x00\n\x00", "latin1": "caf\xe9\n",
		"wide.png": picture(8001), "cut.png": picture(1)[:12],
	})
	play(t, p, []step{
		gives("read_file", path("a.txt"), "1\tone\n2\t\ttwo\n3\tthree\n"),
		gives("read_file", args{"path": p.Path("a.txt"), "start_line": 2, "end_line": 2}, "2\t\ttwo\n"),
		gives("read_file", args{"path": "a.txt", "start_line": 3, "end_line": 99}, "3\tthree\n"),
		fails("read_file", args{"path": "a.txt", "start_line": 4}, "the file has 3 lines"),
		fails("read_file", args{"path": "a.txt", "start_line": 3, "end_line": 2}, "no range"),
		gives("read_file", path("empty"), "[The file is empty.]"),
		gives("read_file", path("long"), "1\t"+long[:2000]+"… [cut: the line has 3000 bytes; read this line alone for more]\n2\tshort\n"),
		gives("read_file", args{"path": "long", "start_line": 1, "end_line": 1}, "1\t"+long+"\n"),
		gives("read_file", path("windows"), "1\tone\n2\ttwo\n"),
		gives("read_file", path("utf16"), "1\té\n"),
		gives("read_file", path("latin1"), "1\tcaf\ufffd\n"),
		fails("read_file", path("wide.png"), "scale it down"),
		fails("read_file", path("cut.png"), "damaged"),
		fails("read_file", path("data.bin"), "binary file of 2 bytes"),
		fails("read_file", path("dir"), "use list_files"),
		fails("read_file", path("none"), "none: no such file"),
	})
}

func TestListGlobAndGrep(t *testing.T) {
	p := blitztest.New(t, files{
		".gitignore": "dist/\n", "dist/out.go": "Needle\n", "main.go": "a\r\nNeedle\r\n", "src/b.go": "needle\n", "src/b_test.go": "Needle\n",
		"src/utf16": "\xff\xfeN\x00e\x00e\x00d\x00l\x00e\x00", "src/blob": "\x00Needle",
	})
	p.Commit()
	os.Symlink("src", p.Path("link"))
	for i, name := range []string{"src/b_test.go", "main.go", "src/b.go"} {
		os.Chtimes(p.Path(name), time.Time{}, time.Unix(int64(1000+i), 0))
	}
	const blob = "\n[Binary files that match, to inspect with a command: src/blob]"
	play(t, p, []step{
		gives("list_files", args{}, ".gitignore\nlink (link)\nmain.go\nsrc/"),
		gives("list_files", args{"recursive": true}, ".gitignore\nlink (link)\nmain.go\nsrc/\nsrc/b.go\nsrc/b_test.go\nsrc/blob\nsrc/utf16"),
		gives("list_files", path("dist"), "dist/out.go"),
		gives("glob", args{"pattern": "**/*.go"}, "src/b.go\nmain.go\nsrc/b_test.go"),
		gives("glob", args{"pattern": "*.go"}, "main.go"),
		gives("glob", args{"pattern": "*_test.{go,py}", "path": "src"}, "src/b_test.go"),
		gives("glob", args{"pattern": p.Path("dist") + "/*"}, "dist/out.go"),
		gives("glob", args{"pattern": "no/*"}, "No files match: there is no folder no."),
		fails("glob", args{"pattern": "[a"}, "not a glob"),
		gives("grep", args{"pattern": "Needle$"}, "main.go:2:Needle\nsrc/b_test.go:1:Needle\nsrc/utf16:1:Needle"+blob),
		gives("grep", args{"pattern": "NEEDLE", "ignore_case": true, "glob": "b.go"}, "src/b.go:1:needle"),
		gives("grep", args{"pattern": "dle", "path": "link", "glob": "!*.go"}, "src/utf16:1:Needle"+blob),
		gives("grep", args{"pattern": "dle", "path": "src", "glob": "src/*_test.go"}, "src/b_test.go:1:Needle"),
		gives("grep", args{"pattern": "dle", "path": "dist/out.go"}, "dist/out.go:1:Needle"),
		gives("grep", args{"pattern": `a\|b`}, `No matches. Note that \| is a literal bar; alternatives are written a|b.`+"\n[Skipped as ignored by git, unless named in path: dist/]"),
		fails("grep", args{"pattern": "f("}, "missing closing )"),
	})
}

func TestCutSearchSaysHowToGetTheRest(t *testing.T) {
	var want strings.Builder
	for i := range 200 {
		fmt.Fprintf(&want, "many:%d:hit\n", i+1)
	}
	pad := strings.Repeat("x", 100_000)
	p := blitztest.New(t, files{"many": strings.Repeat("hit\n", 5000), "minified": pad + "needle" + pad})
	play(t, p, []step{
		gives("grep", args{"pattern": "hit"}, want.String()+"[Only 200 of 5000 matching lines in 1 file are shown. Narrow the pattern, path or glob for the rest.]"),
		gives("grep", args{"pattern": "needle"}, "minified:1:…"+pad[:144]+"needle"+pad[:150]+"…"),
	})
}
