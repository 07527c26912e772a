//go:build unix

package files

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestGrepShowsEachLineOfContextOnce(t *testing.T) {
	p := blitztest.New(t, files{"a.txt": "1\nhit\n3\nhit\nhit\n6\n7\n8\nhit", "b.txt": "hit\r\n2\r\n3\r\n"})
	play(t, p, []step{
		gives("grep", args{"pattern": "hit", "context": 1},
			"a.txt-1-1\na.txt:2:hit\na.txt-3-3\na.txt:4:hit\na.txt:5:hit\na.txt-6-6\na.txt-8-8\na.txt:9:hit\nb.txt:1:hit\nb.txt-2-2"),
		gives("grep", args{"pattern": "2", "path": "b.txt", "context": 1000}, "b.txt-1-hit\nb.txt:2:2\nb.txt-3-3"),
	})
}

func TestASecretInGrepsContextIsMasked(t *testing.T) {
	secret := "q8Zr4Lx0" + "Vb7Nc2Hs9Ty5Wd1Kf6Jm3Gp"
	p := blitztest.New(t, files{"app.yml": "service: pay\napi_key: " + secret + "\n", "run.sh": "# service\nAPI_KEY=" + secret + "\n"})
	p.Script(blitztest.Call("grep", args{"pattern": "service", "context": 1}), blitztest.Say("Done."))
	out := p.Exec("Go.")
	out.Want(streamio.Success)
	blitztest.Contains(t, out.ToolOutputs()[0], "app.yml-2-api_key: [", "run.sh-2-API_KEY=[")
	blitztest.Lacks(t, out.Stdout, secret)
}

func TestGrepNamesOnlyFilesAndCountsWhatItCuts(t *testing.T) {
	p := blitztest.New(t, files{"a.txt": strings.Repeat("hit\n", 450), "b.txt": "miss\n", "z/c.txt": "hit hit\n"})
	p.Script(blitztest.Call("grep", args{"pattern": "hit"}), blitztest.Call("grep", args{"pattern": "hit", "files_only": true}), blitztest.Say("Done."))
	outputs := p.Exec("Go.").ToolOutputs()
	blitztest.Contains(t, outputs[0], "a.txt:200:hit\n[Only 200 of 451 matching lines in 2 files are shown.")
	blitztest.Equal(t, "files", outputs[1], "a.txt (450 lines)\nz/c.txt (1 line)\n[451 matching lines in 2 files.]")
}

func TestBracketsInARouteMatchAsWrittenAndAsAClass(t *testing.T) {
	p := blitztest.New(t, files{
		"src/[user-id]/view.ts": "needle\n", "src/[[...all]]/(shop)/page.js": "needle\n", "src/[slug].vue": "needle\n", "src/v1/old.ts": "needle\n",
	})
	play(t, p, []step{
		gives("glob", args{"pattern": "src/[user-id]/*.[jt]s"}, "src/[user-id]/view.ts"),
		gives("glob", args{"pattern": `src/\[user-id\]/*.ts`}, "src/[user-id]/view.ts"),
		gives("glob", args{"pattern": "**/[[...all]]/(shop)/*"}, "src/[[...all]]/(shop)/page.js"),
		gives("glob", args{"pattern": "src/v[0-9]/*"}, "src/v1/old.ts"),
		gives("grep", args{"pattern": "needle", "glob": "[slug].{vue,ts}"}, "src/[slug].vue:1:needle"),
	})
}

func TestSearchesCoverTrackedFilesAndSayWhatTheySkipped(t *testing.T) {
	p := blitztest.New(t, files{
		".gitignore": "lib/\n*.gen\nout/\n.env\n", "lib/deep/kept.js": "needle\n", "lib/deep/built.js": "needle\n", "lib.gen": "needle\n",
		"out/a.js": "needle\n", "loose.gen": "needle\n", ".env": "needle\n",
		"nul.js": "needle = '\x00'\n", "big.bin": strings.Repeat("\x00needle\n", 10_000),
	})
	p.Git("init", "-q")
	p.Git("add", "-f", "lib/deep/kept.js", "lib.gen")
	const ignored = "\n[Skipped as ignored by git, unless named in path: "
	play(t, p, []step{
		gives("grep", args{"pattern": "needle"}, "lib.gen:1:needle\nlib/deep/kept.js:1:needle\n[Binary files that match, to inspect with a command: nul.js]"),
		gives("grep", args{"pattern": "absent"}, "No matches.\n[Skipped as binary: big.bin]"+ignored+"loose.gen, out/, lib/deep/built.js]"),
		gives("glob", args{"pattern": "**/kept.js"}, "lib/deep/kept.js"),
		gives("glob", args{"pattern": "**/a.js"}, "No files match."+ignored+"out/]"),
		gives("grep", args{"pattern": "needle", "path": "out"}, "out/a.js:1:needle"),
	})
}
